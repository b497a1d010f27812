/* From a variable to its parts, by its type. No code of the program is ever run. */
#ifndef UCSD_CAPTURE_VALUES_OBJECT_H
#define UCSD_CAPTURE_VALUES_OBJECT_H

#include "capture/values/scope.h"

#define UCSD_DIMENSIONS_MAX 7

/** The type of a variable or member, or the one that a pointer or array is of. */
Dwarf_Die ucsd_type_of(Dwarf_Die *die);

/** 0 for an unknown type. */
int ucsd_type_tag(const Dwarf_Die *type);
uint64_t ucsd_type_size(const Dwarf_Die *type);
bool ucsd_type_is_aggregate(const Dwarf_Die *type);

/** A DW_ATE_*, or 0 for a type that is no number. */
unsigned ucsd_type_encoding(const Dwarf_Die *type);

/** A copy of @a size bytes; absent if that is 0. */
ucsd_object_t ucsd_object_of_bytes(const void *bytes, size_t size, ucsd_arena_t *arena);

/** What lies @a offset bytes into @a whole. */
ucsd_object_t ucsd_object_part(const ucsd_object_t *whole, uint64_t offset, Dwarf_Die type);

/** Its first @a size bytes. */
bool ucsd_object_read(const ucsd_scope_t *scope, const ucsd_object_t *object, void *buffer,
                      size_t size);

/** The value of an integer, a character, an enumeration or a pointer. */
bool ucsd_object_integer(const ucsd_scope_t *scope, const ucsd_object_t *object, int64_t *value_p);

/** What a pointer points to; absent if the pointer is. */
ucsd_object_t ucsd_object_target(const ucsd_scope_t *scope, const ucsd_object_t *pointer);

/** The target of a C++ reference; any other object as it is. */
ucsd_object_t ucsd_object_follow_reference(const ucsd_scope_t *scope, const ucsd_object_t *object);

/** The part of @a whole that @a member, a DW_TAG_member or DW_TAG_inheritance, describes. */
ucsd_object_t ucsd_object_field(const ucsd_object_t *whole, Dwarf_Die *member);

/** By name, also in base classes and anonymous members. */
bool ucsd_object_member(const ucsd_scope_t *scope, const ucsd_object_t *whole, const char *name,
                        ucsd_object_t *member);

/** The pointer that libstdc++'s unique_ptr or shared_ptr holds; any other object as it is. */
ucsd_object_t ucsd_object_unwrap(const ucsd_scope_t *scope, const ucsd_object_t *object);

/* In array.c. */

typedef struct {
    int64_t lower, upper; /* both are valid indices */
    int64_t stride;       /* in bytes */
    bool has_upper;
} ucsd_dimension_t;

typedef struct {
    enum {
        UCSD_ARRAY_NONE,    /* it is no array */
        UCSD_ARRAY_UNKNOWN, /* its descriptor cannot be read */
        UCSD_ARRAY_NOT_ALLOCATED,
        UCSD_ARRAY_NOT_ASSOCIATED,
        UCSD_ARRAY_PRESENT
    } state;
    bool is_vector;      /* a std::vector */
    bool is_text;        /* a std::string, or a Fortran character */
    ucsd_object_t first; /* element */
    size_t rank;
    ucsd_dimension_t dimensions[UCSD_DIMENSIONS_MAX]; /* in the order of the subscripts */
} ucsd_array_t;

/** For the arrays of C and Fortran, their strings, and libstdc++'s vector and string. */
ucsd_array_t ucsd_object_array(ucsd_scope_t *scope, const ucsd_object_t *object);

/** Whether the indices are within the bounds or not. */
ucsd_object_t ucsd_array_element(const ucsd_array_t *array, const int64_t *indices);

/** "1:10, 0:3" in Fortran, else "10" or "10 by 4". */
const char *ucsd_array_bounds(const ucsd_scope_t *scope, const ucsd_array_t *array);

#endif
