/* Supposing a caller, and checking whether the frames above it bear that out. */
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

/** Suppose that the word at @a slot is the return address; nothing else is then known. */
bool ucsd_return_through(const ucsd_walk_t *walk, uint64_t slot, ucsd_method_t method,
                         ucsd_walk_t *caller);

/** Suppose that the frame pointer points at the caller's, and so to the return address. */
bool ucsd_return_by_frame_pointer(const ucsd_walk_t *walk, ucsd_walk_t *caller);

#endif
