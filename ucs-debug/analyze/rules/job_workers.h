/* What the rule for torch.distributed gives the rest. */
#ifndef UCSD_ANALYZE_RULES_JOB_WORKERS_H
#define UCSD_ANALYZE_RULES_JOB_WORKERS_H

#include "model/job.h"

/** Whether its ranks are all workers of torchrun, and none has just exchanged data. */
bool ucsd_workers_are_idle(const ucsd_job_t *job);

/** If some of the ranks outside the verdict wait in torch.distributed, say where they all are. */
void ucsd_describe_workers(ucsd_job_t *job);

#endif
