/* What `run` asks of a job that it has not concluded yet. */
#ifndef UCSD_ANALYZE_RULES_JOB_OUTSIDE_H
#define UCSD_ANALYZE_RULES_JOB_OUTSIDE_H

#include "model/job.h"

/** Whether a rank has failed in a way that no signal to another rank explains. */
bool ucsd_has_own_failure(ucsd_job_t *job);

/** Whether its time limit or a signal has ended it, and not a launcher's clean-up. */
bool ucsd_is_ended_from_outside(ucsd_job_t *job);

/** The signal that did; or 0. */
int ucsd_outside_signal(const ucsd_job_t *job);

#endif
