#include "unwind/call_fit.h"

#include "unwind/functions.h"

/* How many functions to visit while following tail calls. */
#define VISITS_MAX 16

typedef struct {
    uint64_t targets[VISITS_MAX];
    size_t count;
    ucsd_range_t goal;
    ucsd_call_fit_t best;
} search_t;

static void note_exit(ucsd_exit_t kind, uint64_t target, void *arg)
{
    search_t *search = arg;

    if (kind == UCSD_EXIT_CALL) {
        return;
    }
    if (kind == UCSD_EXIT_JUMP && ucsd_range_holds(search->goal, target)) {
        search->best = UCSD_FIT_CERTAIN;
    } else if (kind == UCSD_EXIT_JUMP && search->count < VISITS_MAX) {
        search->targets[search->count++] = target;
    } else if (kind == UCSD_EXIT_INDIRECT_JUMP) {
        search->best = UCSD_MAX(search->best, UCSD_FIT_POSSIBLE);
    }
}

static void visit(ucsd_space_t *space, uint64_t address, search_t *search)
{
    uint64_t target;

    if (ucsd_arch_follow_stub(space, address, &target)) {
        note_exit(UCSD_EXIT_JUMP, target, search);
        return;
    }

    const ucsd_function_t *function = ucsd_function_at(ucsd_module_at(space, address), address);
    if (function != NULL) {
        ucsd_arch_for_each_exit(space, function->code, note_exit, search);
    } else if (search->goal.start == 0) {
        /* Neither end has known bounds, so they may well be the same function. */
        search->best = UCSD_MAX(search->best, UCSD_FIT_POSSIBLE);
    }
}

ucsd_call_fit_t ucsd_call_fit(ucsd_space_t *space, uint64_t return_address, uint64_t callee)
{
    search_t search = {.best = UCSD_FIT_IMPOSSIBLE};
    uint64_t target;

    if (ucsd_arch_call_before(space, return_address, &target) != UCSD_CALL_DIRECT) {
        return UCSD_FIT_POSSIBLE;
    }

    const ucsd_function_t *function = ucsd_function_at(ucsd_module_at(space, callee), callee);
    if (function != NULL) {
        search.goal = function->code;
    }
    note_exit(UCSD_EXIT_JUMP, target, &search);
    for (size_t i = 0; i < search.count && search.best != UCSD_FIT_CERTAIN; i++) {
        visit(space, search.targets[i], &search);
    }
    return search.best;
}
