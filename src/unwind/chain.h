/* Whether a frame that was guessed is borne out by those above it. */
#ifndef UCSD_UNWIND_CHAIN_H
#define UCSD_UNWIND_CHAIN_H

#include "unwind/walk.h"

/** In rising order of trust. */
typedef enum {
    UCSD_CHAIN_BROKEN,
    UCSD_CHAIN_UNPROVEN, /* it runs into more code without a recipe */
    UCSD_CHAIN_SOUND
} ucsd_chain_t;

/** Unwind on from @a start for a while, without guessing, and look for a contradiction. */
ucsd_chain_t ucsd_check_chain(const ucsd_walk_t *start);

#endif
