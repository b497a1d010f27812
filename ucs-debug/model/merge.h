/* Merging into a job. What it knows of a rank already stays, so the first word on a rank counts. */
#ifndef UCSD_MODEL_MERGE_H
#define UCSD_MODEL_MERGE_H

#include "model/job.h"

/**
 * Merge all that @a record says. If the job keeps it, it takes over its memory and leaves it empty;
 * so all that it points to must be in its arena, or outlive the job.
 *
 * @return NULL, or why it does not belong to this job; then both are unchanged.
 */
const char *ucsd_job_add_process(ucsd_job_t *job, ucsd_record_t *record);

/*
 * The steps of that, for input that is about many ranks at once. They copy what they are given,
 * except for the last.
 */

static inline bool ucsd_is_failure(ucsd_verdict_kind_t kind)
{
    return kind != UCSD_VERDICT_NONE && kind != UCSD_VERDICT_INTERRUPTED;
}

/**
 * Whether ranks of @a world belong here. The world of the first failure wins, so one that
 * @a has_failure makes a job without any forget the ranks of another.
 */
bool ucsd_job_enter_world(ucsd_job_t *job, int world, bool has_failure);

/** Why input is refused if it is false. */
extern const char ucsd_other_world[];

/** NULL, or why ranks of a job with this @a id (or NULL) and @a size (or 0) do not belong here. */
const char *ucsd_job_check_identity(ucsd_job_t *job, const char *id, uint64_t size);
void ucsd_job_add_identity(ucsd_job_t *job, const char *id, int size, const char *directory);

/** A rank's place, stack, builds and MPI state, but not the details of its process. */
void ucsd_job_add_rank(ucsd_job_t *job, const ucsd_record_t *record);

/** The stack of the faulting, else the main, thread of @a ranks. */
void ucsd_job_add_stack(ucsd_job_t *job, const ucsd_trace_t *trace, bool has_crashed,
                        ucsd_rank_set_t *ranks);
void ucsd_job_add_other_thread(ucsd_job_t *job, const ucsd_trace_t *trace,
                               const ucsd_rank_set_t *ranks);

/** The entry for this build of a file, to add ranks or hosts to; NULL if it has no build-id. */
ucsd_build_t *ucsd_job_build(ucsd_job_t *job, const char *path, const char *build_id);

/** For ranks whose modules are not listed: those that their stack passes through. */
void ucsd_job_add_builds_of(ucsd_job_t *job, const ucsd_trace_t *trace,
                            const ucsd_rank_set_t *ranks);

/* In merge_mpi.c. A rank's progress comes last, since it closes that rank's MPI state. */
void ucsd_job_add_wait(ucsd_job_t *job, const ucsd_wait_t *wait, ucsd_rank_set_t *ranks);
void ucsd_job_add_membership(ucsd_job_t *job, const ucsd_membership_t *membership,
                             ucsd_rank_set_t *ranks);
void ucsd_job_add_progress(ucsd_job_t *job, const ucsd_progress_t *progress, int rank);

void ucsd_job_add_signalled(ucsd_job_t *job, const ucsd_signalled_t *signalled);

/** Note how long a rank that the job has is idle, unless that is UCSD_NEVER. */
void ucsd_job_set_idle(ucsd_job_t *job, int rank, ucsd_time_t idle);

/** Keep the details of a process if it failed: each of the first, then one of each kind. */
void ucsd_job_keep_process(ucsd_job_t *job, ucsd_record_t *record);

#endif
