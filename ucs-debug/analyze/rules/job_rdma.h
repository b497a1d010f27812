/* What the rules about RDMA share with the others. */
#ifndef UCSD_ANALYZE_RULES_JOB_RDMA_H
#define UCSD_ANALYZE_RULES_JOB_RDMA_H

#include "model/job.h"

#define UCSD_CAUSE_LINK_DOWN "link-down"
#define UCSD_LINK_ADVICE     "have its adapter, its cable and its port on the switch checked"

/** What to add to "lost a connection" for the first that was lost over RDMA; else "". */
const char *ucsd_describe_rdma_loss(ucsd_job_t *job);

/** Add to the verdict what our table of UCX's messages says of the failure of @a process. */
void ucsd_add_usual_cause(ucsd_job_t *job, const ucsd_record_t *process);

#endif
