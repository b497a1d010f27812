/* The verdict: which failure came first and which only followed, or who waits for whom. */
#ifndef UCSD_ANALYZE_VERDICT_H
#define UCSD_ANALYZE_VERDICT_H

#include "analyze/rules/rules.h"

/** Set job->verdict. */
void ucsd_job_judge(ucsd_job_t *job);

/** Of the endings that the launcher told, the one that may have caused the others; or NULL. */
const ucsd_ending_t *ucsd_first_ending(ucsd_job_t *job);

/** Whether that ending may be a SIGKILL, for which no node has given proof of a lack of memory. */
bool ucsd_kill_is_unproven(ucsd_job_t *job);

/* The rest is for the rules. */

/** How likely a process's failure is to be the cause of the others'. Lower is more likely. */
typedef enum {
    UCSD_STANDING_OWN_FAULT,
    UCSD_STANDING_SIGNALLED, /* perhaps by a launcher that is ending the job */
    UCSD_STANDING_LOST_PEER, /* UCX gave up */
    UCSD_STANDING_WAITED,
    UCSD_STANDING_CHILD,
    UCSD_STANDING_HEALTHY
} ucsd_standing_t;

/** When the rules run, job->processes is in that order, and then in the order of time. */
ucsd_standing_t ucsd_standing_of(const ucsd_record_t *process);

/** Whether even the first of those only followed from the loss of a peer. */
bool ucsd_first_failure_is_effect(const ucsd_job_t *job);

/** Make the failure of @a first, and of those like it, the verdict. */
void ucsd_blame(ucsd_job_t *job, ucsd_record_t *first);

/** Add what ended the job from outside, if something did, to a verdict that is about more. */
void ucsd_describe_outside_end(ucsd_job_t *job);

/** Say what the ranks outside the verdict are doing. */
void ucsd_describe_others(ucsd_job_t *job);

/** Add a line to the details. Those past a screenful are dropped. */
void ucsd_verdict_add(ucsd_job_t *job, const char *format, ...) UCSD_PRINTF(2);

/** Put @a lines, which are in the job's arena, before the details so far. */
void ucsd_verdict_put_first(ucsd_job_t *job, ucsd_list_t lines);

/** A sentence about ranks needs the number of its verb. */
static inline const char *ucsd_agree(ucsd_rank_set_t *ranks, const char *singular,
                                     const char *plural)
{
    return ucsd_rank_set_size(ranks) == 1 ? singular : plural;
}

#endif
