/*
 * Only a node knows whether its kernel has killed a rank for lack of memory. Most launchers end
 * within moments of such a death, but the scheduler's job goes on, so its nodes can still be asked.
 */
#include "analyze/rules/job_outside.h"
#include "analyze/verdict.h"
#include "job/inquiry.h"
#include "launch/hosts.h"
#include "launch/running.h"

/* The job has ended, and whatever follows it in its script is waiting. */
#define BUDGET (15 * UCSD_SECOND)

/* A node's proof goes by the scheduler's name for the job. Each torchrun has a `run` beside it. */
static bool can_be_proven(const ucsd_tracked_t *tracked)
{
    return tracked->pid != 0 && !tracked->has_workers && ucsd_allocation_id() != NULL;
}

void ucsd_inquest_prepare(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    if (tracked->end != NULL && tracked->end->status == 0) {
        ucsd_arena_release(&tracked->unexamined_arena); /* a script may start thousands */
        tracked->unexamined = NULL;
    } else if (tracked->launch == NULL && tracked->unexamined == NULL && can_be_proven(tracked) &&
               ucsd_tracked_is_alive(inquiry, tracked)) {
        ucsd_arena_reset(&tracked->unexamined_arena);
        tracked->unexamined = ucsd_launch_read(tracked->pid, &tracked->unexamined_arena);
    }
}

static void ask_nodes(ucsd_tracked_t *tracked, ucsd_job_t *job)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};

    if (tracked->launch == NULL && tracked->unexamined != NULL) {
        tracked->launch = ucsd_launch_examine(tracked->unexamined);
        tracked->unexamined = NULL;
    }
    if (tracked->launch != NULL) {
        UCSD_AUTO(ucsd_survey_finish)
        ucsd_survey_t survey = ucsd_tracked_survey(tracked, BUDGET, &arena);

        ucsd_survey_memory(&survey, job);
    }
}

void ucsd_inquest_hold(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_job_t *job)
{
    bool is_explained =
        ucsd_has_own_failure(job) || job->outside.signal != 0 || job->outside.is_time_limit;

    if (is_explained || !can_be_proven(tracked) || !ucsd_kill_is_unproven(job)) {
        return;
    }
    ask_nodes(tracked, job);
    ucsd_inquiry_listen(inquiry, 0);
    UCSD_FOR_EACH (const char, name, &tracked->hosts_said_short) {
        ucsd_job_host(job, name)->is_said_short = true;
    }
}
