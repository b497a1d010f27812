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
} ucsd_access_t;

#endif
