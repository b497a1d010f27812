#include "unwind/link_register.h"

#include "unwind/functions.h"

/* How large a frame may be, if its caller keeps no frame pointer. */
#define FRAME_SIZE_MAX 4096

#define RECORDS_MAX 64

/* A frame pointer points at the saved one, and the caller's tables say where in its frame that is.
 */
static bool place_by_frame_pointer(ucsd_walk_t *caller)
{
    const ucsd_recipe_t *recipe = &caller->site.recipe;

    if (recipe->kind != UCSD_RECIPE_FRAME || !ucsd_walk_knows(caller, UCSD_REG_FP)) {
        return false;
    }
    if (recipe->cfa_reg != UCSD_REG_SP) {
        return true; /* its stack pointer is not needed, and cannot be told */
    }

    uint64_t sp = caller->regs.value[UCSD_REG_FP] - recipe->saved[0].offset - recipe->cfa_offset;
    if (recipe->saved[0].kind != UCSD_RULE_AT_CFA || sp < ucsd_walk_sp(caller)) {
        return false;
    }
    caller->regs.value[UCSD_REG_SP] = sp;
    return true;
}

/* Among so many places, one is bound to hold the return address of some indirect call. */
static bool is_certainly_called(const ucsd_walk_t *walk)
{
    ucsd_walk_t caller;

    return ucsd_walk_follow(walk, &caller) == UCSD_FOLLOW_OK &&
           ucsd_call_fit(walk->space, ucsd_walk_ip(&caller), ucsd_walk_position(walk)) ==
               UCSD_FIT_CERTAIN;
}

static bool place_by_trial(ucsd_walk_t *caller, ucsd_call_fit_t fit)
{
    ucsd_walk_t trial = *caller;

    for (uint64_t size = 0; size <= FRAME_SIZE_MAX; size += UCSD_STACK_ALIGNMENT) {
        trial.regs.value[UCSD_REG_SP] = ucsd_walk_sp(caller) + size;
        if ((size == 0 || fit == UCSD_FIT_CERTAIN || is_certainly_called(&trial)) &&
            ucsd_check_chain(&trial) == UCSD_CHAIN_SOUND) {
            *caller = trial;
            return true;
        }
    }
    return false;
}

ucsd_chain_t ucsd_place_caller(ucsd_walk_t *caller, ucsd_call_fit_t fit)
{
    if (caller->site.recipe.kind == UCSD_RECIPE_NONE) {
        return UCSD_CHAIN_UNPROVEN;
    }

    ucsd_walk_t placed = *caller;
    ucsd_chain_t chain =
        place_by_frame_pointer(&placed) ? ucsd_check_chain(&placed) : UCSD_CHAIN_BROKEN;
    if (chain != UCSD_CHAIN_SOUND && place_by_trial(caller, fit)) {
        return UCSD_CHAIN_SOUND;
    }
    if (chain == UCSD_CHAIN_BROKEN) {
        return ucsd_check_chain(caller);
    }
    *caller = placed;
    return chain;
}

/* The caller's frame pointer is saved next to the return address, or is still in its register. */
ucsd_chain_t ucsd_place_scanned_caller(const ucsd_walk_t *walk, ucsd_call_fit_t fit,
                                       ucsd_walk_t *caller)
{
    uint64_t candidates[] = {0, ucsd_walk_knows(walk, UCSD_REG_FP) ? walk->regs.value[UCSD_REG_FP]
                                                                   : 0};
    const ucsd_walk_t found = *caller;
    ucsd_chain_t best = UCSD_CHAIN_BROKEN;
    bool has_candidate = false;
    uint64_t word;

    ucsd_walk_read(walk, found.location - UCSD_FRAME_RETURN_OFFSET, &candidates[0]);
    for (size_t i = 0; i < UCSD_COUNT(candidates) && best != UCSD_CHAIN_SOUND; i++) {
        ucsd_walk_t trial = found;

        if (candidates[i] <= found.location || !ucsd_walk_read(walk, candidates[i], &word)) {
            continue;
        }
        has_candidate = true;
        ucsd_regs_set(&trial.regs, UCSD_REG_FP, candidates[i]);

        ucsd_chain_t chain = ucsd_place_caller(&trial, fit);
        if (chain > best) {
            best = chain;
            *caller = trial;
        }
    }
    return has_candidate ? best : ucsd_place_caller(caller, fit);
}

bool ucsd_frame_records_bear_out(const ucsd_walk_t *start)
{
    ucsd_walk_t walk = *start;
    ucsd_walk_t caller;

    for (int i = 0; i < RECORDS_MAX && walk.site.recipe.kind == UCSD_RECIPE_NONE; i++) {
        if (!ucsd_return_by_frame_pointer(&walk, &caller) ||
            ucsd_call_fit(walk.space, ucsd_walk_ip(&caller), ucsd_walk_position(&walk)) ==
                UCSD_FIT_IMPOSSIBLE) {
            return false;
        }
        walk = caller;
    }
    return ucsd_place_caller(&walk, UCSD_FIT_CERTAIN) == UCSD_CHAIN_SOUND;
}

/* After a call of its own, the link register points into the function itself. */
static bool is_another_function(const ucsd_walk_t *walk, const ucsd_walk_t *caller)
{
    ucsd_module_t *module = walk->site.module;

    return caller->site.module != module || caller->site.recipe.kind != UCSD_RECIPE_NONE ||
           ucsd_function_at(module, ucsd_walk_position(walk)) !=
               ucsd_function_at(module, ucsd_walk_position(caller));
}

static bool is_in_linker_stub(const ucsd_walk_t *walk)
{
    const ucsd_function_t *function = ucsd_function_at(walk->site.module, ucsd_walk_ip(walk));

    return function != NULL && (function->flags & UCSD_FUNCTION_PLT) != 0;
}

bool ucsd_follow_link_register(const ucsd_walk_t *walk, ucsd_walk_t *caller)
{
    ucsd_walk_t entered = *walk;

    if (walk->site.recipe.kind != UCSD_RECIPE_NONE || !ucsd_walk_knows(walk, UCSD_REG_RETURN)) {
        return false;
    }
    entered.arrival = UCSD_ARRIVAL_RETURN;
    ucsd_arch_entry_recipe(&entered.site.recipe);
    if (ucsd_walk_follow(&entered, caller) != UCSD_FOLLOW_OK ||
        !is_another_function(walk, caller)) {
        return false;
    }

    /* A stub changes no register that the caller keeps, so that is no guess. */
    if (is_in_linker_stub(walk)) {
        ucsd_place_caller(caller, UCSD_FIT_CERTAIN);
        return true;
    }
    if (ucsd_call_fit(walk->space, ucsd_walk_ip(caller), ucsd_walk_position(walk)) ==
        UCSD_FIT_IMPOSSIBLE) {
        return false;
    }

    /* If the function has a frame record, the frame pointer is its own and leads to the caller's.
     */
    uint64_t frame = walk->regs.value[UCSD_REG_FP];
    uint64_t saved_return;
    if (ucsd_walk_read(walk, frame + UCSD_FRAME_RETURN_OFFSET, &saved_return) &&
        ucsd_arch_strip_pointer(saved_return) == ucsd_walk_ip(caller)) {
        return false;
    }

    caller->method = UCSD_METHOD_FRAME_POINTER;
    caller->regs.known &= UCSD_BIT(UCSD_REG_IP) | UCSD_BIT(UCSD_REG_SP) | UCSD_BIT(UCSD_REG_FP);
    return ucsd_place_caller(caller, UCSD_FIT_CERTAIN) != UCSD_CHAIN_BROKEN;
}

bool ucsd_has_lost_link_register(const ucsd_walk_t *walk)
{
    return walk->site.kind == UCSD_SITE_INTERRUPTED &&
           walk->site.recipe.kind == UCSD_RECIPE_FRAME &&
           walk->site.recipe.return_address.kind == UCSD_RULE_IN_REG;
}
