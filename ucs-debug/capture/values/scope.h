/* The variables that can be seen from one frame, and where to read them. */
#ifndef UCSD_CAPTURE_VALUES_SCOPE_H
#define UCSD_CAPTURE_VALUES_SCOPE_H

#include "model/resolver.h"
#include "symbols/dw_index.h"

#include <dwarf.h>

#define UCSD_BLOCKS_MAX 32

/** What the scopes of one thread share. */
typedef struct {
    ucsd_space_t *space;
    ucsd_resolver_t *resolver;
    const ucsd_thread_record_t *thread;
    const char *executable;
    ucsd_arena_t *arena;
    long steps_left; /* every loop over debug information or memory uses some up */
    int depth;       /* of the expressions that are being evaluated */
} ucsd_reading_t;

typedef struct {
    ucsd_reading_t *reading;
    const ucsd_frame_t *frame;
    uint64_t bias;
    Dwarf_Die function;                /* the real one, which has the frame base */
    Dwarf_Die blocks[UCSD_BLOCKS_MAX]; /* the frame's own, perhaps inlined, then those inside */
    size_t block_count;
    bool is_fortran;
    bool is_optimized_by_gcc;
    bool is_in_prologue; /* so its arguments are not in their places yet */
} ucsd_scope_t;

typedef enum {
    UCSD_OBJECT_ABSENT, /* optimized out */
    UCSD_OBJECT_IN_MEMORY,
    UCSD_OBJECT_IN_BYTES /* from registers, or computed */
} ucsd_object_place_t;

/** A variable, or a part of one. */
typedef struct {
    Dwarf_Die type; /* without typedefs and qualifiers; all zeros if it is unknown */
    ucsd_object_place_t place;
    uint64_t address;
    const uint8_t *bytes;
    const bool *is_known; /* for each of those */
    size_t size;
    unsigned bit_offset, bit_size; /* of a bit field */
} ucsd_object_t;

/** False if the frame has no registers, or no debug information. */
bool ucsd_scope_open(ucsd_scope_t *scope, ucsd_reading_t *reading, const ucsd_frame_t *frame);

/** The Dwarf_Die of each argument, then of each local that has been declared by the frame's line.
 */
ucsd_list_t ucsd_scope_list(ucsd_scope_t *scope);

/** What @a name means there: a local, a member of `this`, or a variable of the unit. */
bool ucsd_scope_find(ucsd_scope_t *scope, const char *name, ucsd_object_t *object);

ucsd_object_t ucsd_scope_read(ucsd_scope_t *scope, Dwarf_Die *variable);

/** False once the reading has done all the work that it may. */
static inline bool ucsd_scope_step(const ucsd_scope_t *scope)
{
    return scope->reading->steps_left-- > 0;
}

static inline bool ucsd_scope_same_name(const ucsd_scope_t *scope, const char *a, const char *b)
{
    return a != NULL && b != NULL && (scope->is_fortran ? strcasecmp(a, b) : strcmp(a, b)) == 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define UCSD_FOR_EACH_CHILD(child, parent, scope)                                                  \
    for (Dwarf_Die child##_die,                                                                    \
         *child = dwarf_child(parent, &child##_die) == 0 ? &child##_die : NULL;                    \
         child != NULL && ucsd_scope_step(scope);                                                  \
         child = dwarf_siblingof(child, child) == 0 ? child : NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

/* These follow a DIE to its declaration, where that has the attribute. */

static inline bool ucsd_die_number(Dwarf_Die *die, unsigned name, Dwarf_Word *number_p)
{
    Dwarf_Attribute attribute;

    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number_p) == 0;
}

static inline bool ucsd_die_flag(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag;

    return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) == 0 && flag;
}

static inline bool ucsd_die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target) != NULL;
}

/** The name of its symbol. */
const char *ucsd_die_linkage_name(Dwarf_Die *die);

#endif
