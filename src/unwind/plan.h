/* The result of instruction analysis for one function, worked out once and kept. */
#ifndef UCSD_UNWIND_PLAN_H
#define UCSD_UNWIND_PLAN_H

#include "unwind/functions.h"
#include "unwind/recipe.h"

/** A fragment may be entered from another fragment; this many parts are followed. */
#define UCSD_PARTS_MAX 4

typedef struct ucsd_plan {
    bool has_tail_calls;
    size_t count;
    const ucsd_span_t *spans;
} ucsd_plan_t;

/** NULL if the function cannot be analyzed. */
const ucsd_plan_t *ucsd_plan_get(ucsd_module_t *module, ucsd_function_t *function);

/** The recipe that analysis gives for @a ip. False if it has none. */
bool ucsd_plan_recipe(ucsd_module_t *module, uint64_t ip, ucsd_recipe_t *recipe);

#endif
