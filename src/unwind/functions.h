/* A module's functions, from its symbols, its .eh_frame, its PLT and, for the rest, its code. */
#ifndef UCSD_UNWIND_FUNCTIONS_H
#define UCSD_UNWIND_FUNCTIONS_H

#include "unwind/module.h"

struct ucsd_function {
    ucsd_range_t code;
    uint64_t name; /* its offset in the module's file, or 0 */
    uint32_t flags;
    bool is_global;
    ucsd_function_t *parent; /* the function that jumps into this one, if none calls it */
    struct ucsd_plan *plan;
};

/** Sorted, and without overlaps. */
struct ucsd_function_table {
    size_t count;
    ucsd_function_t *functions;
    bool is_linked[2]; /* whether `parent` is set: for functions without CFI, and with it */
};

/** Built at first use, then kept. NULL without memory. */
ucsd_function_table_t *ucsd_function_table(ucsd_module_t *module);

ucsd_function_t *ucsd_function_in(const ucsd_function_table_t *table, uint64_t address);

/** The function that holds @a address, or NULL. @a module may be NULL. */
ucsd_function_t *ucsd_function_at(ucsd_module_t *module, uint64_t address);

#endif
