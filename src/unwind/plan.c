/*
 * A compiler moves unlikely code into a fragment (foo.cold) that runs in its parent's frame. In a
 * stripped file a fragment has no name, so it is known by being jumped into and never called.
 */
#include "unwind/plan.h"

#include "base/sys.h"

/* gcc starts a fragment with a nop where its first block is a landing pad. */
#define ENTRY_SLACK 1

typedef struct {
    bool is_called;
    ucsd_function_t *jumps_to_start;
    ucsd_function_t *jumps_inside;
} arrivals_t;

typedef struct {
    ucsd_function_table_t *table;
    arrivals_t *arrivals; /* one for each function */
    ucsd_function_t *source;
} linker_t;

static bool has_cfi(const ucsd_function_t *function)
{
    return (function->flags & UCSD_FUNCTION_CFI) != 0;
}

static void note_arrival(ucsd_exit_t kind, uint64_t target, void *arg)
{
    linker_t *linker = arg;
    const ucsd_function_t *function = ucsd_function_in(linker->table, target);

    if (function == NULL || kind == UCSD_EXIT_INDIRECT_JUMP) {
        return;
    }

    arrivals_t *arrivals = &linker->arrivals[function - linker->table->functions];
    if (kind == UCSD_EXIT_CALL) {
        arrivals->is_called = true;
    } else if (target <= function->code.start + ENTRY_SLACK) {
        arrivals->jumps_to_start = linker->source;
    } else {
        arrivals->jumps_inside = linker->source;
    }
}

static ucsd_function_t *choose_parent(const linker_t *linker, size_t index)
{
    const ucsd_function_t *function = &linker->table->functions[index];
    const arrivals_t *arrivals = &linker->arrivals[index];

    if (arrivals->is_called || function->is_global) {
        return NULL;
    }
    if (arrivals->jumps_to_start != NULL || arrivals->jumps_inside == NULL) {
        return arrivals->jumps_to_start;
    }

    /* A fragment also jumps back into its parent. Linkers put unlikely code first. */
    const arrivals_t *other = &linker->arrivals[arrivals->jumps_inside - linker->table->functions];
    bool is_the_parent = other->jumps_to_start == function || arrivals->jumps_inside < function;
    return is_the_parent ? NULL : arrivals->jumps_inside;
}

/* Unwinding analyzes only code without CFI, so it need not read the rest of a large library. */
static void link_fragments(ucsd_module_t *module, ucsd_function_table_t *table, bool with_cfi)
{
    size_t size = table->count * sizeof(arrivals_t);
    linker_t linker = {table, ucsd_pages_alloc(size), NULL};

    if (linker.arrivals == NULL) {
        return;
    }
    for (size_t i = 0; i < table->count; i++) {
        linker.source = &table->functions[i];
        if (has_cfi(linker.source) == with_cfi && (linker.source->flags & UCSD_FUNCTION_PLT) == 0) {
            ucsd_arch_for_each_exit(module->space, linker.source->code, note_arrival, &linker);
        }
    }
    for (size_t i = 0; i < table->count; i++) {
        if (has_cfi(&table->functions[i]) == with_cfi) {
            UCSD_STORE(table->functions[i].parent, choose_parent(&linker, i));
        }
    }
    ucsd_pages_free(linker.arrivals, size);
    UCSD_STORE(table->is_linked[with_cfi], true);
}

static size_t list_parts(const ucsd_function_t *function, ucsd_range_t parts[UCSD_PARTS_MAX])
{
    size_t count = 0;

    for (; function != NULL && count < UCSD_PARTS_MAX; function = UCSD_LOAD(function->parent)) {
        for (size_t i = 0; i < count; i++) {
            if (parts[i].start == function->code.start) {
                return i + 1; /* functions that tail-call each other in a ring */
            }
        }
        parts[count++] = function->code;
    }
    return count;
}

static bool analyze(ucsd_module_t *module, const ucsd_function_t *function, ucsd_vector_t *spans,
                    bool *has_tail_calls_p)
{
    ucsd_function_table_t *table = UCSD_LOAD(module->functions);
    ucsd_range_t parts[UCSD_PARTS_MAX];

    if ((function->flags & UCSD_FUNCTION_PLT) != 0) {
        *has_tail_calls_p = true;
        return ucsd_arch_analyze_stubs(module->space, function->code, spans);
    }
    if (!function->is_global && !UCSD_LOAD(table->is_linked[has_cfi(function)])) {
        link_fragments(module, table, has_cfi(function));
    }
    return ucsd_arch_analyze(module->space, parts, list_parts(function, parts), spans,
                             has_tail_calls_p);
}

const ucsd_plan_t *ucsd_plan_get(ucsd_module_t *module, ucsd_function_t *function)
{
    ucsd_plan_t *kept = UCSD_LOAD(function->plan);
    if (kept != NULL || !ucsd_arch_has_decoder()) {
        return kept;
    }

    ucsd_arena_t *arena = &module->space->arena;
    UCSD_SCOPED_VECTOR(spans, ucsd_span_t);
    ucsd_plan_t plan = {0};

    if (analyze(module, function, &spans, &plan.has_tail_calls) && ucsd_module_is_loaded(module)) {
        plan.count = spans.count;
        plan.spans = ucsd_arena_copy(arena, spans.items, spans.count * spans.item_size);
        kept = plan.spans != NULL ? ucsd_arena_copy(arena, &plan, sizeof(plan)) : NULL;
        UCSD_STORE(function->plan, kept);
    }
    return kept;
}

bool ucsd_plan_recipe(ucsd_module_t *module, uint64_t ip, ucsd_recipe_t *recipe)
{
    ucsd_function_t *function = ucsd_function_at(module, ip);
    const ucsd_plan_t *plan = function != NULL ? ucsd_plan_get(module, function) : NULL;
    const ucsd_span_t *span =
        plan != NULL ? ucsd_search(plan->spans, plan->count, sizeof(*span), ip) : NULL;

    if (span == NULL) {
        return false;
    }
    *recipe = span->recipe;
    return true;
}
