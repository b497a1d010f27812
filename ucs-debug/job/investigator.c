/* Hold, collect, then die. */
#include "analyze/conclude.h"
#include "analyze/verdict.h"
#include "job/inquiry.h"
#include "job/workers.h"
#include "protocol/environment.h"

#include <stdio.h>
#include <sys/wait.h>

#define TICK       100
#define QUIET_TICK 250 /* while nothing has failed */

/* Ranks that fail alike do so within moments, and an MPI error follows a lost connection. */
#define SETTLE_AFTER_CRASH   50
#define SETTLE_AFTER_NETWORK 200

#define USUAL_HOLD       (30 * UCSD_SECOND)
#define LONGEST_BUDGET   (600 * UCSD_SECOND)
#define MESSAGE_PATIENCE (5 * UCSD_SECOND)
#define MESSAGE_DELAY    UCSD_SECOND /* after its launcher has ended */

/* The first rank's death ends most jobs, and the launcher then blames the right one. */
#define OTHERS_RELEASE_DELAY (2 * UCSD_SECOND)

static void listen_for(ucsd_inquiry_t *inquiry, ucsd_time_t duration)
{
    for (ucsd_time_t deadline = ucsd_deadline(duration);
         ucsd_now() < deadline && inquiry->exit == NULL && !ucsd_is_interrupted;) {
        ucsd_inquiry_listen(inquiry, UCSD_MAX(deadline - ucsd_now(), 0));
    }
}

/* The rest of the hold is for naming the frames, writing the report and the release. */
static ucsd_time_t budget_of(const ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked)
{
    ucsd_time_t hold = UCSD_MAX(inquiry->run->config->hold_timeout, USUAL_HOLD);

    if (tracked->holders.count > 0) {
        const ucsd_event_t *first = tracked->holders.items[0];

        hold = first->said.hold;
    }
    return UCSD_MIN(hold, LONGEST_BUDGET) / 5 * 4;
}

static void release_one(ucsd_survey_t *survey, const ucsd_event_t *holder)
{
    ucsd_list_t hosts = {0};

    ucsd_list_add(&hosts, survey->launch->arena, holder->identity.host);
    ucsd_survey_release(survey, &hosts, holder->identity.pid);
}

static void release_all(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_survey_t *survey)
{
    ucsd_table_t seen = {0};
    ucsd_list_t hosts = {0};

    UCSD_FOR_EACH (const ucsd_event_t, holder, &tracked->holders) {
        void **slot = ucsd_table_named_slot(&seen, survey->launch->arena, holder->identity.host);

        if (*slot == NULL) {
            *slot = &hosts;
            ucsd_list_add(&hosts, survey->launch->arena, holder->identity.host);
        }
    }
    tracked->holders = (ucsd_list_t){0};
    tracked->release_at = 0;
    if (hosts.count > 0 && ucsd_tracked_is_alive(inquiry, tracked)) {
        ucsd_survey_release(survey, &hosts, 0);
    }
}

static void release_first(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_survey_t *survey,
                          ucsd_job_t *job)
{
    UCSD_FOR_EACH (const ucsd_event_t, holder, &tracked->holders) {
        if (tracked->holders.count > 1 &&
            ucsd_rank_set_has(&job->verdict.ranks, holder->identity.rank) &&
            ucsd_tracked_is_alive(inquiry, tracked)) {
            release_one(survey, holder);
            tracked->release_at = ucsd_deadline(OTHERS_RELEASE_DELAY);
            return;
        }
    }
    release_all(inquiry, tracked, survey);
}

static bool has_signal_ending(const ucsd_tracked_t *tracked)
{
    UCSD_FOR_EACH (const ucsd_event_t, event, &tracked->endings) {
        if (event->ending.signal != 0) {
            return true;
        }
    }
    return false;
}

static bool has_failed_process(const ucsd_job_t *job)
{
    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        if (!ucsd_record_is_child(process) && process->kind != UCSD_VERDICT_INTERRUPTED) {
            return true;
        }
    }
    return false;
}

static bool was_killed(ucsd_job_t *job)
{
    const ucsd_ending_t *ending = ucsd_first_ending(job);

    return ending != NULL && ending->signal != 0;
}

/* Whether a rank has failed since it was read, so that its stack is no longer the last word. */
static bool is_outdated(const ucsd_tracked_t *tracked, ucsd_job_t *job)
{
    UCSD_FOR_EACH (const ucsd_event_t, holder, &tracked->holders) {
        bool is_known = holder->identity.rank >= job->rank_count ||
                        job->ranks[holder->identity.rank].group == NULL;

        UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
            is_known |= ucsd_rank_set_has(&process->alike, holder->identity.rank);
        }
        if (!is_known) {
            return true;
        }
    }
    return false;
}

static void read_job(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_survey_t *survey,
                     ucsd_job_t *job)
{
    ucsd_time_t last_start = ucsd_deadline(survey->budget / 4);

    ucsd_survey_read(survey, job);
    for (ucsd_inquiry_listen(inquiry, 0);
         is_outdated(tracked, job) && ucsd_now() < last_start && !ucsd_is_interrupted &&
         ucsd_tracked_is_alive(inquiry, tracked);
         ucsd_inquiry_listen(inquiry, 0)) {
        ucsd_job_release(job);
        ucsd_job_init(job, inquiry->run->config);
        ucsd_survey_read(survey, job);
    }
    ucsd_survey_name(survey, job);
}

static void drop_launchers_endings(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, size_t count)
{
    const ucsd_list_t endings = tracked->endings;

    tracked->endings = (ucsd_list_t){0};
    UCSD_FOR_EACH (const ucsd_event_t, event, &endings) {
        if (event_index >= count || event->launcher == NULL) {
            ucsd_list_add(&tracked->endings, &inquiry->arena, event);
        }
    }
}

/* A rank is gone, and the launcher is about to say how; but not while another holds. */
static void await_message(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_survey_t *survey,
                          const ucsd_job_t *job)
{
    ucsd_time_t deadline = ucsd_deadline(MESSAGE_PATIENCE);

    /* No rank may leave while others are waiting in MPI. One that runs no MPI may just be done. */
    tracked->has_lost_rank |= job->waiters.count > 0;
    release_all(inquiry, tracked, survey);
    while (!(has_signal_ending(tracked) && ucsd_tracked_endings_are_borne_out(inquiry, tracked)) &&
           ucsd_now() < deadline && inquiry->exit == NULL) {
        if (!ucsd_tracked_is_alive(inquiry, tracked)) {
            deadline = UCSD_MIN(deadline, ucsd_deadline(MESSAGE_DELAY));
        }
        ucsd_inquiry_listen(inquiry, TICK);
    }
}

/* They have to be released like those whose reports came. */
static void add_silent_holders(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                               const ucsd_job_t *job)
{
    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        ucsd_event_t *holder = UCSD_NEW(&inquiry->arena, ucsd_event_t);

        holder->identity =
            (ucsd_identity_t){.pid = process->identity.pid, .rank = process->identity.rank};
        holder->said.hold = inquiry->run->config->hold_timeout;
        snprintf(holder->identity.host, sizeof(holder->identity.host), "%s",
                 process->identity.host);
        ucsd_list_add(&tracked->holders, &inquiry->arena, holder);
    }
}

static void examine(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

    if (tracked->holders.count > 0) {
        listen_for(inquiry, SETTLE_AFTER_CRASH);
    } else if (!tracked->is_suspect) {
        listen_for(inquiry, SETTLE_AFTER_NETWORK);
    }

    size_t earlier_endings = tracked->endings.count;
    UCSD_AUTO(ucsd_survey_finish)
    ucsd_survey_t survey = ucsd_tracked_survey(tracked, budget_of(inquiry, tracked), &arena);
    ucsd_job_init(&job, inquiry->run->config);
    read_job(inquiry, tracked, &survey, &job);
    tracked->has_shown_ranks |= job.located_count > 0;

    bool is_rank_absent =
        job.size == 0 || (job.located_count < job.size && survey.silent.count == 0);
    bool has_found_failure = tracked->has_silent_holder && has_failed_process(&job);
    if (is_rank_absent && !has_found_failure && !ucsd_tracked_has_failure(tracked, 0, true)) {
        await_message(inquiry, tracked, &survey, &job);
    } else if (job.size > 0 && job.located_count >= job.size) {
        /* Every rank is there, so what was said of a death before we looked was not of this job. */
        drop_launchers_endings(inquiry, tracked, earlier_endings);
    }

    tracked->is_suspect = false;
    tracked->handled = tracked->reports.count;
    ucsd_inquiry_add_heard(inquiry, tracked, &job);
    if (ucsd_outside_explain(inquiry, tracked, &job) || has_found_failure ||
        ucsd_tracked_has_failure(tracked, 0, false) || (is_rank_absent && was_killed(&job))) {
        /* After the launcher's own killing, a rank that is gone proves nothing. */
        job.was_searched &= ucsd_tracked_is_alive(inquiry, tracked) || survey.silent.count > 0 ||
                            tracked->has_workers;
        ucsd_inquest_hold(inquiry, tracked, &job);
        ucsd_job_conclude(&job);
        if (tracked->holders.count > 0) {
            ucsd_survey_sizes(&survey, &job);
        }
        ucsd_inquiry_publish(inquiry, &job);
        tracked->reported = job.verdict.kind;
    }

    if (has_found_failure && tracked->holders.count == 0) {
        add_silent_holders(inquiry, tracked, &job);
    }
    tracked->has_silent_holder = false;
    release_first(inquiry, tracked, &survey, &job);
    ucsd_inquiry_keep(inquiry, &job);
}

/* A script may well survive a program's crash, so its record waits for the command's exit. */
static void take_unlaunched(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_survey_t *survey)
{
    ucsd_list_t holders = tracked->holders;

    ucsd_survey_read(survey, &inquiry->unlaunched);
    tracked->holders = (ucsd_list_t){0};
    UCSD_FOR_EACH (const ucsd_event_t, holder, &holders) {
        release_one(survey, holder);
    }
}

static bool needs_examining(const ucsd_tracked_t *tracked)
{
    if (tracked->reported == UCSD_VERDICT_NONE) {
        return tracked->is_suspect || tracked->has_silent_holder ||
               ucsd_tracked_has_failure(tracked, tracked->handled, false);
    }
    return !ucsd_verdict_kinds[tracked->reported].is_final &&
           ucsd_tracked_has_failure(tracked, tracked->handled, true);
}

static void release_holders(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_survey_finish)
    ucsd_survey_t survey = ucsd_tracked_survey(tracked, budget_of(inquiry, tracked), &arena);

    if (tracked->pid == 0) {
        take_unlaunched(inquiry, tracked, &survey);
    } else {
        release_all(inquiry, tracked, &survey);
    }
}

static void step(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    ucsd_workers_watch(inquiry, tracked);
    ucsd_inquest_prepare(inquiry, tracked);
    if (!ucsd_tracked_is_alive(inquiry, tracked)) {
        return;
    }
    ucsd_outside_watch(inquiry, tracked);
    if (needs_examining(tracked) && ucsd_tracked_can_be_surveyed(inquiry, tracked)) {
        examine(inquiry, tracked);
    } else if (tracked->holders.count > 0 && ucsd_now() >= tracked->release_at &&
               ucsd_tracked_can_be_surveyed(inquiry, tracked)) {
        release_holders(inquiry, tracked);
    } else {
        ucsd_inquiry_check_hang(inquiry, tracked);
        ucsd_inquiry_check_lingering(inquiry, tracked);
    }
}

static bool has_role(const ucsd_tracked_t *tracked, ucsd_role_t role)
{
    UCSD_FOR_EACH (const ucsd_event_t, event, &tracked->reports) {
        if (event->said.role == role) {
            return true;
        }
    }
    return false;
}

/* What a report of this launch has to do without, or NULL. */
static const char *describe_loss(const ucsd_tracked_t *tracked)
{
    if (has_role(tracked, UCSD_ROLE_STRANGER)) {
        return "this launcher is not one that ucs-debug knows (Open MPI, hydra, srun, torchrun), "
               "so it has only each failing rank's own report";
    }
    return NULL;
}

/* hydra tells of that as of a SIGKILL, which would send the user looking for who sent it. */
static void explain_early_exit(ucsd_job_t *job)
{
    const ucsd_ending_t *ending = ucsd_first_ending(job);

    if (ending != NULL && ending->has_left) {
        ucsd_warn(
            "rank %d on %s exited without MPI_Finalize, which makes a launcher kill the others",
            ending->rank, ending->host ?: "an unknown host");
    }
}

/* The command has failed, and this launch has had no report. What is left of it is what it said. */
static void close_launch(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_job_t *job)
{
    const ucsd_event_t *exit = inquiry->exit;

    if (job->processes.count == 0 && !tracked->has_workers) {
        ucsd_inquiry_add_saved(inquiry, ucsd_strf(&job->arena, "%d", tracked->pid), job);
    }
    ucsd_inquiry_add_heard(inquiry, tracked, job);
    if (tracked->pid == 0 && WIFSIGNALED(exit->status) && WTERMSIG(exit->status) == SIGKILL &&
        inquiry->outcome == 0) {
        ucsd_ending_t *ending = UCSD_NEW(&job->arena, ucsd_ending_t);

        *ending = (ucsd_ending_t){
            .pid = inquiry->run->command, .rank = -1, .signal = SIGKILL, .is_command = true};
        ucsd_list_add(&job->endings, &job->arena, ending);
    }

    const char *loss = describe_loss(tracked);
    if (ucsd_outside_explain(inquiry, tracked, job) || has_failed_process(job) ||
        (was_killed(job) && !exit->was_interrupted)) {
        if (loss != NULL) {
            ucsd_job_note(job, "%s", loss);
        }
        ucsd_inquest_hold(inquiry, tracked, job);
        ucsd_job_conclude(job);
        ucsd_inquiry_publish(inquiry, job);
    } else if (loss != NULL && !exit->was_interrupted) {
        ucsd_warn("%s", loss);
    } else if (has_signal_ending(tracked) && !exit->was_interrupted) {
        explain_early_exit(job);
    }
}

static void watch_until_exit(ucsd_inquiry_t *inquiry)
{
    ucsd_inquiry_listen(inquiry, 0);
    while (inquiry->exit == NULL) {
        ucsd_time_t tick = QUIET_TICK;

        ucsd_inquiry_look_around(inquiry);
        UCSD_FOR_EACH (ucsd_tracked_t, tracked, &inquiry->launches) {
            inquiry->current = tracked;
            step(inquiry, tracked);
            inquiry->current = NULL;
            tick = tracked->holders.count > 0 ? TICK : tick;
        }

        ucsd_inquiry_update_report(inquiry);

        /* A job may take a signal and go on. */
        if (ucsd_is_interrupted) {
            inquiry->interrupted_at = ucsd_now();
            ucsd_inquiry_listen(inquiry, TICK);
            ucsd_is_interrupted = 0;
        }
        ucsd_inquiry_listen(inquiry, tick);
    }
}

/* A script may hide its launcher's status. */
static bool may_have_failed(const ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked)
{
    return inquiry->exit->status != 0 || (tracked->end != NULL && tracked->end->status != 0) ||
           ucsd_tracked_has_failure(tracked, 0, false);
}

int ucsd_investigate(const ucsd_run_t *run)
{
    ucsd_inquiry_t inquiry = {.run = run, .spool = {.directory = run->spool, .token = run->token}};

    ucsd_job_init(&inquiry.unlaunched, run->config);
    watch_until_exit(&inquiry);
    ucsd_inquiry_update_report(&inquiry);
    ucsd_inquiry_track(&inquiry, 0);
    UCSD_FOR_EACH (ucsd_tracked_t, tracked, &inquiry.launches) {
        UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

        ucsd_job_init(&job, run->config);
        if (tracked->reported == UCSD_VERDICT_NONE && may_have_failed(&inquiry, tracked) &&
            (inquiry.outcome & UCSD_OUTCOME_ABORTED) == 0) {
            inquiry.current = tracked;
            close_launch(&inquiry, tracked, tracked->pid == 0 ? &inquiry.unlaunched : &job);
        }
    }
    ucsd_spool_remove(run->spool, run->config->report_dir[0] == '\0');
    ucsd_job_release(&inquiry.unlaunched);
    ucsd_arena_release(&inquiry.arena);
    return inquiry.outcome;
}
