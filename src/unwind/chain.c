#include "unwind/chain.h"

#include "unwind/call_fit.h"

#define CHAIN_MAX 24

ucsd_chain_t ucsd_check_chain(const ucsd_walk_t *start)
{
    ucsd_walk_t walk = *start;
    ucsd_walk_t caller;

    for (int length = 0; length < CHAIN_MAX; length++, walk = caller) {
        switch (ucsd_walk_follow(&walk, &caller)) {
        case UCSD_FOLLOW_OK:
            break;
        case UCSD_FOLLOW_END:
            /* A frame that is misplaced may take any pointer to a function for a planted return. */
            return UCSD_HAS_LINK_REGISTER && walk.site.kind == UCSD_SITE_PLANTED
                       ? UCSD_CHAIN_UNPROVEN
                       : UCSD_CHAIN_SOUND;
        case UCSD_FOLLOW_NO_RECIPE:
            return UCSD_CHAIN_UNPROVEN;
        default:
            return UCSD_CHAIN_BROKEN;
        }
        if (caller.site.kind == UCSD_SITE_AFTER_CALL &&
            ucsd_call_fit(walk.space, ucsd_walk_ip(&caller), ucsd_walk_position(&walk)) ==
                UCSD_FIT_IMPOSSIBLE) {
            return UCSD_CHAIN_BROKEN;
        }
    }
    return UCSD_CHAIN_SOUND;
}

bool ucsd_return_through(const ucsd_walk_t *walk, uint64_t slot, ucsd_method_t method,
                         ucsd_walk_t *caller)
{
    *caller = *walk;
    caller->method = method;
    caller->location = slot;
    caller->arrival = UCSD_ARRIVAL_RETURN;
    caller->regs.known = UCSD_BIT(UCSD_REG_IP) | UCSD_BIT(UCSD_REG_SP);
    caller->regs.value[UCSD_REG_SP] = ucsd_arch_sp_above(slot);
    return ucsd_walk_read(walk, slot, &caller->regs.value[UCSD_REG_IP]) && ucsd_walk_arrive(caller);
}

bool ucsd_return_by_frame_pointer(const ucsd_walk_t *walk, ucsd_walk_t *caller)
{
    uint64_t frame = walk->regs.value[UCSD_REG_FP];
    uint64_t saved;

    if (!ucsd_walk_knows(walk, UCSD_REG_FP) || frame < ucsd_walk_sp(walk) ||
        frame % UCSD_WORD != 0 || !ucsd_walk_read(walk, frame, &saved) ||
        !ucsd_return_through(walk, frame + UCSD_FRAME_RETURN_OFFSET, UCSD_METHOD_FRAME_POINTER,
                             caller)) {
        return false;
    }
    ucsd_regs_set(&caller->regs, UCSD_REG_FP, saved);
    return true;
}
