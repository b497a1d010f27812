/*
 * A stack is full of return addresses that earlier calls left behind. One is believed only if its
 * call can lead to the current function, and if unwinding on from it meets no contradiction.
 */
#include "unwind/guess.h"

#include "base/sys.h"
#include "unwind/call_fit.h"
#include "unwind/chain.h"
#include "unwind/link_register.h"
#include "unwind/plan.h"

#define SCAN_BYTES_MAX      ((uint64_t)1 << 20)
#define CANDIDATES_MAX      256
#define FRAME_POINTER_TRIES 8

typedef struct {
    const ucsd_walk_t *walk;
    ucsd_range_t range;
    bool callee_is_lost; /* the frame that would return there is gone, so any call will do */
    bool accepts_unproven;
    bool needs_direct_call;
} scan_t;

static ucsd_chain_t try_frame_pointer(ucsd_walk_t *caller, uint64_t value)
{
    ucsd_walk_t trial = *caller;

    ucsd_regs_set(&trial.regs, UCSD_REG_FP, value);
    if (ucsd_check_chain(&trial) != UCSD_CHAIN_SOUND) {
        return UCSD_CHAIN_UNPROVEN;
    }
    *caller = trial;
    return UCSD_CHAIN_SOUND;
}

/* The caller's frame pointer is still in its register, or among the callee's first pushes. */
static ucsd_chain_t recover_frame_pointer(const ucsd_walk_t *walk, ucsd_walk_t *caller)
{
    ucsd_chain_t chain = ucsd_check_chain(caller);
    uint64_t value;

    if (chain == UCSD_CHAIN_UNPROVEN && ucsd_walk_knows(walk, UCSD_REG_FP)) {
        chain = try_frame_pointer(caller, walk->regs.value[UCSD_REG_FP]);
    }
    for (uint64_t i = 1; chain == UCSD_CHAIN_UNPROVEN && i <= FRAME_POINTER_TRIES; i++) {
        if (ucsd_walk_read(walk, caller->location - i * UCSD_WORD, &value) &&
            value > caller->location) {
            chain = try_frame_pointer(caller, value);
        }
    }
    return chain;
}

static bool is_believable(const scan_t *scan, uint64_t slot, ucsd_walk_t *caller)
{
    const ucsd_walk_t *walk = scan->walk;

    if (!ucsd_return_through(walk, slot, UCSD_METHOD_SCAN, caller) || caller->site.module == NULL) {
        return false;
    }

    ucsd_call_fit_t fit = scan->callee_is_lost ? UCSD_FIT_POSSIBLE
                                               : ucsd_call_fit(walk->space, ucsd_walk_ip(caller),
                                                               ucsd_walk_position(walk));
    if (fit == UCSD_FIT_IMPOSSIBLE || (scan->needs_direct_call && fit != UCSD_FIT_CERTAIN)) {
        return false;
    }

    ucsd_chain_t chain = UCSD_HAS_LINK_REGISTER ? ucsd_place_scanned_caller(walk, fit, caller)
                                                : recover_frame_pointer(walk, caller);
    if (UCSD_HAS_LINK_REGISTER && chain == UCSD_CHAIN_UNPROVEN && scan->callee_is_lost) {
        return ucsd_frame_records_bear_out(caller);
    }
    return chain == UCSD_CHAIN_SOUND ||
           (chain == UCSD_CHAIN_UNPROVEN && (fit == UCSD_FIT_CERTAIN || scan->accepts_unproven));
}

static bool scan_stack(const scan_t *scan, ucsd_walk_t *caller)
{
    ucsd_space_t *space = scan->walk->space;
    unsigned candidates = 0;
    ucsd_window_t stack;
    uint64_t word;
    uint64_t target;

    ucsd_window_init(&stack, space);
    for (uint64_t slot = scan->range.start & ~(uint64_t)(UCSD_WORD - 1);
         slot < scan->range.end && candidates < CANDIDATES_MAX &&
         ucsd_window_get(&stack, slot, &word, sizeof(word));
         slot += UCSD_WORD) {
        if (ucsd_arch_call_before(space, ucsd_arch_strip_pointer(word), &target) !=
            UCSD_CALL_NONE) {
            candidates++;
            if (is_believable(scan, slot, caller)) {
                return true;
            }
        }
    }
    return false;
}

static bool scan_from(const ucsd_walk_t *walk, uint64_t start, bool callee_is_lost,
                      ucsd_walk_t *caller)
{
    scan_t scan = {
        .walk = walk, .range = {start, start + SCAN_BYTES_MAX}, .callee_is_lost = callee_is_lost};

    /* With a link register no call overwrites the last one's return, so whole stale chains remain.
     */
    scan.needs_direct_call = UCSD_HAS_LINK_REGISTER && !callee_is_lost;
    if (scan.needs_direct_call && scan_stack(&scan, caller)) {
        return true;
    }
    scan.needs_direct_call = false;
    if (scan_stack(&scan, caller)) {
        return true;
    }
    scan.accepts_unproven = true;
    return !callee_is_lost && scan_stack(&scan, caller);
}

static bool follow_frame_pointer(const ucsd_walk_t *walk, ucsd_walk_t *caller)
{
    if (!ucsd_return_by_frame_pointer(walk, caller)) {
        return false;
    }

    ucsd_call_fit_t fit =
        ucsd_call_fit(walk->space, ucsd_walk_ip(caller), ucsd_walk_position(walk));
    if (UCSD_HAS_LINK_REGISTER && fit != UCSD_FIT_IMPOSSIBLE) {
        ucsd_place_caller(caller, UCSD_FIT_CERTAIN);
    }
    if (fit == UCSD_FIT_POSSIBLE) {
        /* If this function keeps no frame pointer, that frame is its caller's, which we'd skip. */
        scan_t below = {.walk = walk, .range = {ucsd_walk_sp(walk), walk->regs.value[UCSD_REG_FP]}};
        ucsd_walk_t nearer;

        if (scan_stack(&below, &nearer)) {
            *caller = nearer;
        }
    }
    return fit != UCSD_FIT_IMPOSSIBLE;
}

/* The ip is not code. A call that went there left its return address and changed nothing else. */
static bool leave_wild_address(const ucsd_walk_t *walk, ucsd_walk_t *caller)
{
    uint64_t sp = ucsd_walk_sp(walk);
    ucsd_walk_t entered = *walk;

    entered.arrival = UCSD_ARRIVAL_RETURN;
    ucsd_arch_entry_recipe(&entered.site.recipe);
    return (ucsd_walk_follow(&entered, caller) == UCSD_FOLLOW_OK &&
            ucsd_check_chain(caller) != UCSD_CHAIN_BROKEN) ||
           scan_from(walk, sp, true, caller);
}

/* Assemblers' macros often open an FDE and then describe none of the pushes. */
static bool overrule_tables(const ucsd_walk_t *walk, ucsd_walk_t *caller)
{
    ucsd_walk_t analyzed = *walk;

    analyzed.arrival = UCSD_ARRIVAL_RETURN;
    return ucsd_plan_recipe(walk->site.module, ucsd_walk_position(walk), &analyzed.site.recipe) &&
           ucsd_walk_follow(&analyzed, caller) == UCSD_FOLLOW_OK;
}

bool ucsd_guess_caller(const ucsd_walk_t *walk, ucsd_follow_t failure, ucsd_walk_t *caller)
{
    UCSD_KEEP_ERRNO();
    uint64_t sp = ucsd_walk_sp(walk);
    uint64_t bad_slot = failure == UCSD_FOLLOW_BAD_RETURN ? caller->location : 0;

    if (walk->site.kind == UCSD_SITE_NOT_CODE) {
        return leave_wild_address(walk, caller);
    }
    if (walk->site.recipe.method == UCSD_METHOD_CFI && overrule_tables(walk, caller)) {
        return true;
    }

    if (UCSD_HAS_LINK_REGISTER && failure == UCSD_FOLLOW_NO_RECIPE &&
        ucsd_follow_link_register(walk, caller)) {
        return true;
    }
    if (UCSD_HAS_LINK_REGISTER && ucsd_has_lost_link_register(walk) &&
        scan_from(walk, sp, true, caller)) {
        return true;
    }

    /* The return address was overwritten, so the next that is intact belongs to a later frame. */
    if (bad_slot >= sp && scan_from(walk, bad_slot + UCSD_WORD, true, caller)) {
        return true;
    }
    return follow_frame_pointer(walk, caller) || scan_from(walk, sp, false, caller) ||
           (failure != UCSD_FOLLOW_NO_RECIPE && bad_slot < sp && scan_from(walk, sp, true, caller));
}
