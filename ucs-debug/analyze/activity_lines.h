/* The lines of a verdict that say what a rank is doing outside MPI. */
#ifndef UCSD_ANALYZE_ACTIVITY_LINES_H
#define UCSD_ANALYZE_ACTIVITY_LINES_H

#include "model/job.h"

/** What its first thread does and how it came there, then the threads that it may wait for. */
void ucsd_verdict_add_activity(ucsd_job_t *job, int rank);

/** Whether one of its further threads waits for a mutex or an OpenMP lock. */
bool ucsd_has_thread_behind_lock(ucsd_job_t *job, int rank);

/** Drop the other threads of the ranks that a verdict on a stuck job is not about. */
void ucsd_keep_threads_of_verdict(ucsd_job_t *job);

/** Begin the details of a hang with the error that one of its suspects has printed, if any. */
void ucsd_verdict_add_printed_error(ucsd_job_t *job);

#endif
