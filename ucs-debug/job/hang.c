/* A stuck rank does not make a hung job: that takes all of them completing nothing. */
#include "analyze/conclude.h"
#include "job/inquiry.h"
#include "protocol/asks.h"

#define BUDGET     (24 * UCSD_SECOND)
#define SAMPLE_GAP UCSD_SECOND

/* A watchdog counts in eighths of its time-out, and tells tenths of a second. */
#define IDLE_ENOUGH(timeout) ((timeout) - (timeout) / 8 - UCSD_SECOND / 10)

#define TERM_PATIENCE (8 * UCSD_SECOND)
#define TICK          50

static bool has_any_moved(const ucsd_job_t *job)
{
    for (int rank = 0; rank < job->rank_count; rank++) {
        if (job->ranks[rank].has_moved) {
            return true;
        }
    }
    return job->still_for == 0;
}

static bool is_running(const ucsd_inquiry_t *inquiry, pid_t pid)
{
    return pid > 0 && (pid != inquiry->brief->command || inquiry->exit == NULL) &&
           ucsd_process_state(pid, NULL) != 0;
}

/* The command first, or a script would go on to its next step. */
static void end_job(ucsd_inquiry_t *inquiry, const ucsd_case_t *each, pid_t rank)
{
    const pid_t command = inquiry->brief->command;
    const pid_t pids[] = {command, each->launcher == 0 ? rank : each->launcher};
    const size_t count = pids[1] != command ? 2 : 1;

    ucsd_warn("ending the job, as --on-hang abort asks");
    inquiry->outcome |= UCSD_OUTCOME_ABORTED;
    for (int signo = SIGTERM; signo != 0; signo = signo == SIGTERM ? SIGKILL : 0) {
        ucsd_time_t deadline = ucsd_deadline(TERM_PATIENCE);

        for (size_t i = 0; i < count; i++) {
            if (is_running(inquiry, pids[i])) {
                kill(pids[i], signo);
            }
        }
        while ((is_running(inquiry, pids[0]) || is_running(inquiry, pids[1])) &&
               ucsd_now() < deadline) {
            ucsd_pause(TICK);
            ucsd_inquiry_listen(inquiry, 0);
        }
    }
}

static bool confirm(ucsd_inquiry_t *inquiry, ucsd_case_t *each, ucsd_survey_t *survey,
                    ucsd_time_t idle)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

    ucsd_job_init(&job, inquiry->brief->config);
    ucsd_survey_sample(survey, &job, SAMPLE_GAP);
    ucsd_inquiry_listen(inquiry, 0);
    if (has_any_moved(&job) || each->holders.count > 0 || !ucsd_case_is_alive(inquiry, each)) {
        return false;
    }
    if (each->reported != UCSD_VERDICT_NONE) {
        ucsd_warn("the job has hung since the network error above");
        return true;
    }

    job.still_for += idle;
    ucsd_survey_name(survey, &job);
    ucsd_inquiry_add_heard(inquiry, each, &job);
    ucsd_job_conclude(&job);
    if (job.verdict.kind != UCSD_VERDICT_NONE) {
        ucsd_inquiry_publish(inquiry, &job);
        each->reported = job.verdict.kind;
    }
    return each->reported != UCSD_VERDICT_NONE;
}

void ucsd_inquiry_check_hang(ucsd_inquiry_t *inquiry, ucsd_case_t *each)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_survey_finish) ucsd_survey_t survey = ucsd_case_survey(each, BUDGET, &arena);
    const ucsd_event_t *stuck = each->stuck;
    bool is_recheck = each->recheck_at != 0;

    /* After a crash the ranks may be waiting for a debugger, which no time-out should end. */
    bool is_settled = each->is_hung || each->reported == UCSD_VERDICT_CRASH ||
                      each->reported == UCSD_VERDICT_MPI_ERROR;
    ucsd_time_t idle =
        ucsd_survey_probe(&survey, is_settled ? UCSD_ASK_SILENCE : UCSD_ASK_PATIENCE);

    ucsd_inquiry_listen(inquiry, 0); /* the others that spoke meanwhile have had their answer */
    each->stuck = NULL;
    each->recheck_at = 0;
    if (is_settled || idle == UCSD_NEVER) {
        return;
    }
    if (idle < IDLE_ENOUGH(stuck->hang_timeout)) {
        if (!is_recheck && idle >= stuck->hang_timeout / 2) {
            each->stuck = stuck;
            each->recheck_at = ucsd_deadline(stuck->hang_timeout - idle);
        }
        return;
    }

    each->is_hung = confirm(inquiry, each, &survey, idle);
    if (each->is_hung && stuck->aborts) {
        end_job(inquiry, each, stuck->identity.pid);
    }
}
