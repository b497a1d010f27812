/* The lower rungs of a step, for when no recipe leads to a caller. */
#ifndef UCSD_UNWIND_GUESS_H
#define UCSD_UNWIND_GUESS_H

#include "unwind/walk.h"

/** @param [in,out] caller  As ucsd_walk_follow() left it when it returned @a failure. */
bool ucsd_guess_caller(const ucsd_walk_t *walk, ucsd_follow_t failure, ucsd_walk_t *caller);

#endif
