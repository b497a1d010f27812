/* The verdict: which failure came first and which only followed, or who waits for whom. */
#ifndef UCSD_ANALYZE_VERDICT_H
#define UCSD_ANALYZE_VERDICT_H

#include "model/job.h"

/** Set job->verdict. */
void ucsd_job_judge(ucsd_job_t *job);

/** Of the endings that the launcher told, the one that may have caused the others; or NULL. */
const ucsd_ending_t *ucsd_first_ending(ucsd_job_t *job);

/* Its parts. Each of these sets the verdict, and returns true, if it has the evidence. */
bool ucsd_judge_network(ucsd_job_t *job);
bool ucsd_judge_waits(ucsd_job_t *job);

/** Say what the ranks outside the verdict are doing. */
void ucsd_describe_others(ucsd_job_t *job);

/** Add a line to the details. Those past a screenful are dropped. */
void ucsd_verdict_add(ucsd_job_t *job, const char *format, ...) UCSD_PRINTF(2);

/** A sentence about ranks needs the number of its verb. */
static inline const char *ucsd_agree(ucsd_rank_set_t *ranks, const char *singular,
                                     const char *plural)
{
    return ucsd_rank_set_size(ranks) == 1 ? singular : plural;
}

#endif
