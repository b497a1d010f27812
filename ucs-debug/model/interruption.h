/* What a verdict on an interrupted job needs to know of a live rank, besides its record. */
#ifndef UCSD_MODEL_INTERRUPTION_H
#define UCSD_MODEL_INTERRUPTION_H

#include "model/job.h"

/** Add how long a rank on this node has completed no MPI call, if it has a watchdog. */
void ucsd_job_add_idle_time(ucsd_job_t *job, const ucsd_identity_t *identity);

/** Add that, and who has sent the signal in @a record, whose process is waiting on this node. */
void ucsd_job_add_interruption(ucsd_job_t *job, const ucsd_record_t *record);

/** "SIGTERM", or "signal 40" */
const char *ucsd_signal_word(int signo, ucsd_arena_t *arena);

#endif
