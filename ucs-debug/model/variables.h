/* The values of a process's variables, and what its failing line does with them. */
#ifndef UCSD_MODEL_VARIABLES_H
#define UCSD_MODEL_VARIABLES_H

#include "base/compiler.h"

#define UCSD_OPTIMIZED_OUT "<optimized out>"

typedef struct {
    const char *name; /* or, on a frame's line, an expression such as "patch->size" */
    const char *value;
    bool is_argument;
    bool is_on_line; /* the frame's line of source uses it */
} ucsd_variable_t;

/** One use of a pointer, an array or a divisor. Rules compare it with the fault. */
typedef struct {
    const char *expression; /* "flux[i + 1]" */
    const char *base;       /* "flux" */
    uint64_t base_address;  /* of what that points to or starts with; 0 if it is not known */
    const char *lack;       /* "null", "empty", "not allocated", "not associated"; else NULL */
    uint64_t address, size; /* of what the expression names; the size is 0 if that is not known */
    const char *indices;    /* "1000", "3, 0"; NULL if there are none, or they are not known */
    const char *bounds;     /* "size 10", "bounds (1:10, 0:3)"; or NULL */
    bool is_out_of_bounds;
    bool has_wrapped; /* the index is what is left of it in 32 bits */
    bool is_zero_divisor;
    bool is_scalar; /* one of Fortran's, which may be an argument and so lie anywhere */

    /* What the source says even if values are optimized out. */
    bool is_dereference;  /* else the line only mentions the pointer */
    bool is_only_written; /* it is the left side of an assignment */
    bool is_opaque;       /* a macro, or the like: it may reach any memory */
    bool has_index;       /* there is just one, and it is known */
    int64_t index;
    int64_t first_index, stride;         /* of an array of one dimension; else 0 */
    uint64_t member_offset, member_size; /* of a member behind a pointer; else 0 */
} ucsd_access_t;

#endif
