/*
 * Open MPI's mpirun, or its daemon on a node, may deadlock once it has killed a rank that was in
 * MPI_Finalize. The job is over then, but would keep its nodes until its time limit.
 */
#include "job/inquiry.h"
#include "job/node.h"
#include "job/sink.h"

/* Before the first look, and between the two that must agree. */
#define PATIENCE (5 * UCSD_SECOND)
#define BUDGET   (10 * UCSD_SECOND)

/* The latest reason for the launcher to end the job, or 0. A hang alone is none. */
static ucsd_time_t doomed_at(const ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked)
{
    bool has_failed = tracked->endings.count > 0 || ucsd_tracked_has_failure(tracked, 0, false);

    return UCSD_MAX(has_failed ? tracked->heard_at : 0,
                    inquiry->interrupted_at >= tracked->started_at ? inquiry->interrupted_at : 0);
}

/* Else it may be stopped, clearing up on a slow disk, or passing the last output on to a pager. */
static bool is_idle(pid_t launcher)
{
    return ucsd_process_state(launcher, NULL) == 'S' && !ucsd_is_output_full(launcher);
}

static bool has_no_rank_left(const ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_survey_finish)
    ucsd_survey_t survey = ucsd_tracked_survey(tracked, BUDGET, &arena);
    ucsd_node_t here = ucsd_node_of_launch(survey.launch);

    survey.news_fd = inquiry->run->wakeup_fd;
    return ucsd_node_count(&here) == 0 && ucsd_survey_finds_nothing(&survey);
}

static void look(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    ucsd_lingering_t *lingering = &tracked->lingering;
    bool is_alone = is_idle(tracked->pid) && has_no_rank_left(inquiry, tracked);

    ucsd_inquiry_listen(inquiry, 0);
    if (is_alone && lingering->was_alone && ucsd_tracked_is_alive(inquiry, tracked)) {
        ucsd_warn("all ranks are gone, but the launcher is stuck, as happens in Open MPI when it "
                  "kills a rank that is in MPI_Finalize; killing the launcher (pid %d)",
                  tracked->pid);
        kill(tracked->pid, SIGKILL);
    }

    /* A job may outlive its failure by days, and each look is a launch. */
    lingering->look_at =
        ucsd_deadline(is_alone ? PATIENCE : UCSD_MAX(PATIENCE, ucsd_now() - lingering->since));
    lingering->was_alone = is_alone;
}

void ucsd_inquiry_check_lingering(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    ucsd_lingering_t *lingering = &tracked->lingering;

    /* Ranks that we have never been able to see may still be there. */
    if (tracked->launcher == NULL || !tracked->launcher->may_linger || !tracked->has_shown_ranks) {
        return;
    }

    ucsd_time_t since = doomed_at(inquiry, tracked);
    if (since != lingering->since) {
        *lingering = (ucsd_lingering_t){.since = since, .look_at = since + PATIENCE};
    }
    if (since != 0 && ucsd_now() >= lingering->look_at && tracked->holders.count == 0 &&
        ucsd_tracked_can_be_surveyed(inquiry, tracked)) {
        look(inquiry, tracked);
    }
}
