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
            return UCSD_CHAIN_SOUND;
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
