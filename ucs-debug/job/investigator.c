/* Hold, collect, then die. */
#include "analyze/conclude.h"
#include "analyze/verdict.h"
#include "job/inquiry.h"
#include "model/load.h"
#include "protocol/environment.h"
#include "protocol/marks.h"

#include <sys/wait.h>

#define TICK 100

/* Ranks that fail alike do so within moments, and an MPI error follows a lost connection. */
#define SETTLE_AFTER_CRASH   50
#define SETTLE_AFTER_NETWORK 200

#define DEFAULT_BUDGET    (24 * UCSD_SECOND)
#define LONGEST_BUDGET    (600 * UCSD_SECOND)
#define OBITUARY_PATIENCE (5 * UCSD_SECOND)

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
static ucsd_time_t budget_of(const ucsd_case_t *each)
{
    const ucsd_event_t *holder = each->holders.count > 0 ? each->holders.items[0] : NULL;

    return holder != NULL ? UCSD_MIN(holder->hold, LONGEST_BUDGET) / 5 * 4 : DEFAULT_BUDGET;
}

static void release_all(ucsd_inquiry_t *inquiry, ucsd_case_t *each, ucsd_survey_t *survey)
{
    ucsd_table_t seen = {0};
    ucsd_list_t hosts = {0};

    UCSD_FOR_EACH (const ucsd_event_t, holder, &each->holders) {
        void **slot = ucsd_table_named_slot(&seen, survey->launch->arena, holder->identity.host);

        if (*slot == NULL) {
            ucsd_list_add(&hosts, survey->launch->arena, *slot = (void *)holder->identity.host);
        }
    }
    each->holders = (ucsd_list_t){0};
    each->release_at = 0;
    if (hosts.count > 0 && ucsd_case_is_alive(inquiry, each)) {
        ucsd_survey_release(survey, &hosts, 0);
    }
}

static void release_first(ucsd_inquiry_t *inquiry, ucsd_case_t *each, ucsd_survey_t *survey,
                          ucsd_job_t *job)
{
    UCSD_FOR_EACH (const ucsd_event_t, holder, &each->holders) {
        if (each->holders.count > 1 &&
            ucsd_rank_set_has(&job->verdict.ranks, holder->identity.rank) &&
            ucsd_case_is_alive(inquiry, each)) {
            ucsd_survey_release(survey,
                                &(ucsd_list_t){(void *[]){(void *)holder->identity.host}, 1},
                                holder->identity.pid);
            each->release_at = ucsd_deadline(OTHERS_RELEASE_DELAY);
            return;
        }
    }
    release_all(inquiry, each, survey);
}

static bool has_rank_report(const ucsd_case_t *each, size_t first, bool must_be_own_crash)
{
    for (size_t i = first; i < each->reports.count; i++) {
        const ucsd_event_t *event = each->reports.items[i];
        bool is_own = strcmp(event->cause, "mpi-abort") == 0 ||
                      (event->kind == UCSD_VERDICT_CRASH && strcmp(event->cause, "ucx-error") != 0);

        if (event->role == UCSD_ROLE_RANK && event->kind != UCSD_VERDICT_HANG &&
            (is_own || !must_be_own_crash)) {
            return true;
        }
    }
    return false;
}

static bool has_signal_ending(const ucsd_case_t *each)
{
    UCSD_FOR_EACH (const ucsd_event_t, event, &each->endings) {
        if (event->obituary.ending.signal != 0) {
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
static bool is_outdated(const ucsd_case_t *each, ucsd_job_t *job)
{
    UCSD_FOR_EACH (const ucsd_event_t, holder, &each->holders) {
        bool is_known = holder->identity.rank >= job->rank_count ||
                        job->ranks[holder->identity.rank].group == NULL;

        UCSD_FOR_EACH (ucsd_detail_entry_t, process, &job->processes) {
            is_known |= ucsd_rank_set_has(&process->alike, holder->identity.rank);
        }
        if (!is_known) {
            return true;
        }
    }
    return false;
}

static void read_job(ucsd_inquiry_t *inquiry, ucsd_case_t *each, ucsd_survey_t *survey,
                     ucsd_job_t *job)
{
    ucsd_time_t last_start = ucsd_deadline(survey->budget / 4);

    ucsd_survey_read(survey, job);
    for (ucsd_inquiry_listen(inquiry, 0); is_outdated(each, job) && ucsd_now() < last_start &&
                                          !ucsd_is_interrupted && ucsd_case_is_alive(inquiry, each);
         ucsd_inquiry_listen(inquiry, 0)) {
        ucsd_job_release(job);
        ucsd_job_init(job, inquiry->brief->config);
        ucsd_survey_read(survey, job);
    }
    ucsd_survey_name(survey, job);
}

static void examine(ucsd_inquiry_t *inquiry, ucsd_case_t *each)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

    listen_for(inquiry, each->holders.count > 0 ? SETTLE_AFTER_CRASH
                        : each->is_suspect      ? 0
                                                : SETTLE_AFTER_NETWORK);
    UCSD_AUTO(ucsd_survey_finish)
    ucsd_survey_t survey = ucsd_case_survey(each, budget_of(each), &arena);
    ucsd_job_init(&job, inquiry->brief->config);
    read_job(inquiry, each, &survey, &job);

    /* If a rank is gone, the launcher is about to say how; but not while another holds. */
    bool is_rank_absent =
        job.size == 0 || (job.located_count < job.size && survey.silent.count == 0);
    if (is_rank_absent && !has_rank_report(each, 0, true)) {
        ucsd_time_t deadline = ucsd_deadline(OBITUARY_PATIENCE);

        release_all(inquiry, each, &survey);
        while (!has_signal_ending(each) &&
               ucsd_now() < UCSD_MIN(deadline, each->last_alive + UCSD_SECOND) &&
               inquiry->exit == NULL) {
            ucsd_case_is_alive(inquiry, each);
            ucsd_inquiry_listen(inquiry, TICK);
        }
    }

    each->is_suspect = false;
    each->handled = each->reports.count;
    ucsd_inquiry_add_heard(inquiry, each, &job);
    if (has_rank_report(each, 0, false) || (is_rank_absent && was_killed(&job))) {
        /* After the launcher's own killing, a rank that is gone proves nothing. */
        job.was_searched &= ucsd_case_is_alive(inquiry, each) || survey.silent.count > 0;
        ucsd_job_conclude(&job);
        ucsd_inquiry_publish(inquiry, &job);
        each->reported = job.verdict.kind;
    }
    release_first(inquiry, each, &survey, &job);
}

/* A script may well survive a program's crash, so its record waits for the command's exit. */
static void take_unlaunched(ucsd_inquiry_t *inquiry, ucsd_case_t *each, ucsd_survey_t *survey)
{
    ucsd_list_t holders = each->holders;

    ucsd_survey_read(survey, &inquiry->unlaunched);
    each->holders = (ucsd_list_t){0};
    UCSD_FOR_EACH (const ucsd_event_t, holder, &holders) {
        ucsd_survey_release(survey, &(ucsd_list_t){(void *[]){(void *)holder->identity.host}, 1},
                            holder->identity.pid);
    }
}

static void step(ucsd_inquiry_t *inquiry, ucsd_case_t *each)
{
    bool is_new = each->reported == UCSD_VERDICT_NONE;
    bool has_ended = each->reported == UCSD_VERDICT_CRASH ||
                     each->reported == UCSD_VERDICT_MPI_ERROR ||
                     each->reported == UCSD_VERDICT_KILLED;

    if (each->launch == NULL) {
        return;
    }
    if (!has_ended &&
        (has_rank_report(each, each->handled, !is_new) || (is_new && each->is_suspect)) &&
        ucsd_case_is_alive(inquiry, each)) {
        examine(inquiry, each);
    } else if (each->holders.count > 0 && ucsd_now() >= each->release_at &&
               ucsd_case_is_alive(inquiry, each)) {
        UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
        UCSD_AUTO(ucsd_survey_finish)
        ucsd_survey_t survey = ucsd_case_survey(each, budget_of(each), &arena);

        (each->launcher == 0 ? take_unlaunched : release_all)(inquiry, each, &survey);
    } else if (ucsd_case_is_alive(inquiry, each) && each->stuck != NULL &&
               ucsd_now() >= each->recheck_at) {
        ucsd_inquiry_check_hang(inquiry, each);
    }
}

static bool has_role(const ucsd_case_t *each, ucsd_role_t role)
{
    UCSD_FOR_EACH (const ucsd_event_t, event, &each->reports) {
        if (event->role == role) {
            return true;
        }
    }
    return false;
}

/* The records that ranks have saved say more than their text, where this node can see them. */
static void add_saved_records(const ucsd_inquiry_t *inquiry, const ucsd_case_t *each,
                              ucsd_job_t *job)
{
    const ucsd_brief_t *brief = inquiry->brief;
    bool is_unheard = each->launcher == 0 && inquiry->exit->had_unheard_launch;

    if (brief->config->report_dir[0] != '\0' && job->processes.count == 0) {
        job->id =
            ucsd_strf(&job->arena, "%s.%s", brief->token,
                      is_unheard ? UCSD_UNHEARD : ucsd_strf(&job->arena, "%d", each->launcher));
        job->demands_id = true;
        ucsd_job_load(job, (char *[]){(char *)brief->config->report_dir, NULL}, false);
        job->demands_id = false;
    }
}

/* The command has failed, and this launch has had no report. What is left of it is what it said. */
static void close_case(ucsd_inquiry_t *inquiry, ucsd_case_t *each, ucsd_job_t *job)
{
    const ucsd_event_t *exit = inquiry->exit;
    bool has_failed = false;

    add_saved_records(inquiry, each, job);
    ucsd_inquiry_add_heard(inquiry, each, job);
    if (each->launcher == 0 && WIFSIGNALED(exit->status) && WTERMSIG(exit->status) == SIGKILL &&
        inquiry->outcome == 0) {
        ucsd_ending_t *ending = UCSD_NEW(&job->arena, ucsd_ending_t);

        *ending = (ucsd_ending_t){
            .pid = inquiry->brief->command, .rank = -1, .signal = SIGKILL, .is_command = true};
        ucsd_list_add(&job->endings, &job->arena, ending);
    }
    UCSD_FOR_EACH (const ucsd_detail_entry_t, process, &job->processes) {
        has_failed |= !process->is_child;
    }
    has_failed |= was_killed(job) && !exit->was_interrupted;

    const char *loss = has_role(each, UCSD_ROLE_STRANGER)
                           ? "this launcher is not one that ucs-debug knows (Open MPI, hydra, "
                             "srun), so it has only each failing rank's own report"
                       : each->launcher == 0 && exit->had_unheard_launch
                           ? "the ranks' stderr went to a file, so the other ranks could not be "
                             "read; a failing rank's own report is in that file"
                           : NULL;
    if (has_failed) {
        if (loss != NULL) {
            ucsd_job_note(job, "%s", loss);
        }
        ucsd_job_conclude(job);
        ucsd_inquiry_publish(inquiry, job);
    } else if (loss != NULL && !exit->was_interrupted) {
        ucsd_warn("%s", loss);
    }
}

int ucsd_investigate(const ucsd_brief_t *brief)
{
    ucsd_inquiry_t inquiry = {.brief = brief};

    ucsd_job_init(&inquiry.unlaunched, brief->config);
    for (ucsd_inquiry_listen(&inquiry, 0); inquiry.exit == NULL;
         ucsd_inquiry_listen(&inquiry, TICK)) {
        UCSD_FOR_EACH (ucsd_case_t, each, &inquiry.cases) {
            step(&inquiry, each);
        }

        /* A job may take a signal and go on. */
        if (ucsd_is_interrupted) {
            ucsd_pause(TICK);
            ucsd_is_interrupted = 0;
        }
    }

    ucsd_inquiry_case(&inquiry, 0);
    UCSD_FOR_EACH (ucsd_case_t, each, &inquiry.cases) {
        UCSD_AUTO(ucsd_job_release) ucsd_job_t job;

        ucsd_job_init(&job, brief->config);
        if (each->reported == UCSD_VERDICT_NONE &&
            (inquiry.exit->status != 0 || has_rank_report(each, 0, false)) &&
            (inquiry.outcome & UCSD_OUTCOME_ABORTED) == 0) {
            close_case(&inquiry, each, each->launcher == 0 ? &inquiry.unlaunched : &job);
        }
    }
    ucsd_job_release(&inquiry.unlaunched);
    ucsd_arena_release(&inquiry.arena);
    return inquiry.outcome;
}
