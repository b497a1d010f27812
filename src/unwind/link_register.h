/*
 * Guessing on a processor whose calls push nothing. The innermost function may still have its
 * return address in the link register. Any other has saved it somewhere in its frame, so finding it
 * does not tell where that frame ends and the caller's begins.
 */
#ifndef UCSD_UNWIND_LINK_REGISTER_H
#define UCSD_UNWIND_LINK_REGISTER_H

#include "unwind/call_fit.h"
#include "unwind/chain.h"

/** Step out of code without tables, if it has made no call of its own yet. */
bool ucsd_follow_link_register(const ucsd_walk_t *walk, ucsd_walk_t *caller);

/** Whether the innermost frame's return address was only in that register, and is not there. */
bool ucsd_has_lost_link_register(const ucsd_walk_t *walk);

/**
 * Raise the stack pointer of @a caller, which is the lowest possible, to where its frame is.
 *
 * @param [in] fit  How well its return address fits the function that returns there.
 */
ucsd_chain_t ucsd_place_caller(ucsd_walk_t *caller, ucsd_call_fit_t fit);

/** The same for a caller of @a walk that a scan has found, and that has no frame pointer yet. */
ucsd_chain_t ucsd_place_scanned_caller(const ucsd_walk_t *walk, ucsd_call_fit_t fit,
                                       ucsd_walk_t *caller);

/** For a @a start without tables: whether its frame pointers lead to a sound chain that has them.
 */
bool ucsd_frame_records_bear_out(const ucsd_walk_t *start);

#endif
