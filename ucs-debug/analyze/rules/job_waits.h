/* What `run` asks of the wait-for graph before it reads any stack. */
#ifndef UCSD_ANALYZE_RULES_JOB_WAITS_H
#define UCSD_ANALYZE_RULES_JOB_WAITS_H

#include "model/job.h"

/** The ranks that are still and wait for each other, without those that only wait behind them. */
ucsd_rank_set_t ucsd_find_deadlock(ucsd_job_t *job);

#endif
