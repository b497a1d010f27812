/* From merged records to something that can be rendered. */
#ifndef UCSD_ANALYZE_CONCLUDE_H
#define UCSD_ANALYZE_CONCLUDE_H

#include "model/job.h"

/** Name the frames whose modules are found here, and join the groups that then turn out equal. */
void ucsd_job_resolve(ucsd_job_t *job);

/** Mark the ranks that have completed no MPI call since @a earlier was sampled, @a gap ago. */
void ucsd_job_compare(ucsd_job_t *job, const ucsd_job_t *earlier, ucsd_time_t gap);

/** Resolve, give the verdict, and put the odd groups first. Call it once, after the last record. */
void ucsd_job_conclude(ucsd_job_t *job);

#endif
