/*
 * Which ranks deviate from the others, and how. The verdict's ranks must be set. Those of these
 * functions that return true have set its suspects and its summary, and added the evidence.
 */
#ifndef UCSD_ANALYZE_ODD_RANK_H
#define UCSD_ANALYZE_ODD_RANK_H

#include "model/job.h"

#define SAY(job, ...) ucsd_strf(&(job)->arena, __VA_ARGS__)

/** Set the suspects, and make the summary of them and of @a deed, which goes on from their names.
 */
void ucsd_accuse(ucsd_job_t *job, ucsd_rank_set_t *suspects, const char *deed);

/**
 * Members disagree about a collective, on a communicator on which one of the ranks waits; or some
 * never come out of one that the others have left.
 */
bool ucsd_blame_mismatch(ucsd_job_t *job);

/**
 * In near_miss.c. One of the ranks waits for a message, and one that differs only in tag, peer or
 * communicator was sent; or it waits for what one rank has left out: a send that its like have
 * made, a call such as MPI_Win_post, or the end of a lock.
 */
bool ucsd_blame_near_miss(ucsd_job_t *job);

/** One of the ranks waits in a collective that another one of them has not called. */
bool ucsd_blame_absence(ucsd_job_t *job);

/** A rank has broadcast or scattered by itself, and others wait for that in a receive. */
bool ucsd_blame_lone_root(ucsd_job_t *job);

/** @a finished are those of the ranks that are in MPI_Finalize. */
void ucsd_blame_finalize(ucsd_job_t *job, ucsd_rank_set_t *finished);

/** For a rank's own failure, which may only follow from another rank's wrong collective. */
void ucsd_look_behind_failure(ucsd_job_t *job);

/** Add a line on messages to or from the ranks that nobody receives, if there are any. */
void ucsd_explain_unreceived(ucsd_job_t *job);

#endif
