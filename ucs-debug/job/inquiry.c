#include "job/inquiry.h"

#include "capture/logs/own_report.h"
#include "job/pieces.h"
#include "job/unloaded.h"
#include "job/workers.h"
#include "launch/hosts.h"
#include "launch/running.h"
#include "model/json.h"
#include "model/load.h"
#include "model/merge.h"

#include <poll.h>
#include <stdio.h>

/* A launcher may still be forwarding a rank's output just before it exits. */
#define LAST_WORDS (2 * UCSD_SECOND)

ucsd_tracked_t *ucsd_inquiry_add_launch(ucsd_inquiry_t *inquiry, pid_t launcher)
{
    const ucsd_config_t *config = inquiry->run->config;
    ucsd_tracked_t *tracked = UCSD_NEW(&inquiry->arena, ucsd_tracked_t);

    tracked->pid = launcher;
    tracked->started_at = tracked->last_alive = ucsd_now();
    ucsd_hang_watch_set(&tracked->hang, config->hang_timeout,
                        config->on_hang == UCSD_ON_HANG_ABORT);
    tracked->hang.finds_deadlocks = config->finds_deadlocks;
    tracked->hang.has_told_watchdogs = tracked->hang.timeout != 0; /* by a variable */
    ucsd_list_add(&inquiry->launches, &inquiry->arena, tracked);
    return tracked;
}

ucsd_tracked_t *ucsd_inquiry_track(ucsd_inquiry_t *inquiry, pid_t launcher)
{
    for (size_t i = inquiry->launches.count; i-- > 0;) {
        ucsd_tracked_t *tracked = inquiry->launches.items[i];

        if (tracked->pid == launcher) {
            return tracked;
        }
    }
    return ucsd_inquiry_add_launch(inquiry, launcher);
}

bool ucsd_tracked_is_alive(const ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    if (!tracked->has_ended) {
        tracked->has_ended = inquiry->exit != NULL ||
                             (tracked->pid != 0 && ucsd_process_state(tracked->pid, NULL) == 0);
    }
    if (!tracked->has_ended) {
        tracked->last_alive = ucsd_now();
    }
    return !tracked->has_ended;
}

/* Not sooner, since it may ask the scheduler, and a healthy job should cost that nothing. */
bool ucsd_tracked_can_be_surveyed(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    if (!ucsd_tracked_is_alive(inquiry, tracked)) {
        return false;
    }
    if (tracked->launch == NULL) {
        tracked->launch = tracked->pid != 0
                              ? ucsd_launch_of_process(tracked->pid, &inquiry->arena)
                              : ucsd_launch_without_launcher(inquiry->run->token, &inquiry->arena);
    }
    return tracked->launch != NULL;
}

ucsd_survey_t ucsd_tracked_survey(const ucsd_tracked_t *tracked, ucsd_time_t budget,
                                  ucsd_arena_t *arena)
{
    ucsd_launch_t *launch = ucsd_checked(ucsd_arena_copy(arena, tracked->launch, sizeof(*launch)));

    launch->arena = arena;
    return (ucsd_survey_t){.launch = launch, .budget = budget};
}

/*
 * Neither a launcher's message nor a report that was cut short says which launch it is of. Take the
 * latest that runs, else the latest. @a wording is NULL for any launcher.
 */
static ucsd_tracked_t *latest_launch(ucsd_inquiry_t *inquiry, const ucsd_launcher_t *wording)
{
    ucsd_tracked_t *ended = NULL;

    for (size_t i = inquiry->launches.count; i-- > 0;) {
        ucsd_tracked_t *tracked = inquiry->launches.items[i];
        const ucsd_launcher_t *own = tracked->launcher;

        if (tracked->pid == 0 || (wording != NULL && !wording->has_workers && own != NULL &&
                                  own->read_ending != wording->read_ending)) {
            continue;
        }
        if (ucsd_tracked_is_alive(inquiry, tracked)) {
            return tracked;
        }
        ended = ended ?: tracked;
    }
    return ended;
}

static void take_launch(ucsd_inquiry_t *inquiry, const ucsd_event_t *event)
{
    ucsd_tracked_t *tracked = ucsd_inquiry_track(inquiry, event->identity.pid);

    if (tracked->has_ended) {
        tracked =
            ucsd_inquiry_add_launch(inquiry, event->identity.pid); /* the pid is being used again */
    }
    tracked->launcher = event->launcher ?: tracked->launcher;
    tracked->has_own_log = event->has_own_log;
    tracked->start = tracked->start ?: event;
}

static bool has_come_by_other_channel(ucsd_inquiry_t *inquiry, ucsd_event_t *event)
{
    char key[128];

    snprintf(key, sizeof(key), "%s %d %d", event->identity.host, event->identity.pid,
             event->said.verdict_kind);

    ucsd_event_t **first =
        (ucsd_event_t **)ucsd_table_named_slot(&inquiry->heard, &inquiry->arena, key);
    if (*first == NULL) {
        *first = event;
    }
    return (*first)->is_spooled != event->is_spooled;
}

static void take_report(ucsd_inquiry_t *inquiry, ucsd_event_t *event)
{
    pid_t launcher = event->said.launcher;

    if (has_come_by_other_channel(inquiry, event)) {
        return;
    }
    if (event->said.type != UCSD_MARK_END) {
        const ucsd_tracked_t *latest = latest_launch(inquiry, NULL);

        if (latest != NULL && ucsd_now() < latest->last_alive + LAST_WORDS) {
            launcher = latest->pid;
        }
    }

    ucsd_tracked_t *tracked =
        ucsd_workers_take_report(inquiry, ucsd_inquiry_track(inquiry, launcher), event);
    tracked->heard_at = ucsd_now();
    ucsd_list_add(&tracked->reports, &inquiry->arena, event);
    if (event->said.hold > 0) {
        ucsd_list_add(&tracked->holders, &inquiry->arena, event);
    }
}

/* Under Slurm, other launchers start their daemons by srun, whose tasks are then not the ranks. */
static void take_word_of_shortage(ucsd_inquiry_t *inquiry, const ucsd_event_t *event)
{
    ucsd_tracked_t *tracked = latest_launch(inquiry, NULL);

    if (tracked != NULL) {
        ucsd_list_add(&tracked->hosts_said_short, &inquiry->arena,
                      ucsd_short_host(event->identity.host, &inquiry->arena));
    }
}

static void take_message(ucsd_inquiry_t *inquiry, ucsd_event_t *event)
{
    ucsd_tracked_t *tracked = latest_launch(inquiry, event->launcher);

    if (tracked == NULL || tracked->has_ended) {
        inquiry->look_at = 0;
        ucsd_inquiry_look_around(inquiry);
        tracked = latest_launch(inquiry, event->launcher);
    }
    if (event->ending.is_out_of_memory) {
        take_word_of_shortage(inquiry, event);
    }
    if (tracked == NULL) {
        return; /* no such launcher has run, so the job is quoting one */
    }
    if (ucsd_workers_take_message(inquiry, tracked, event)) {
        return;
    }

    tracked->heard_at = ucsd_now();
    if (event->type == UCSD_EVENT_ALARM || event->ending.signal != 0) {
        tracked->is_suspect = true;
    }
    if (event->type == UCSD_EVENT_ENDING && !ucsd_is_interrupted) {
        ucsd_list_add(&tracked->endings, &inquiry->arena, event);
    }
}

static void take_event(ucsd_inquiry_t *inquiry, ucsd_event_t *event)
{
    switch (event->type) {
    case UCSD_EVENT_LAUNCH:
        take_launch(inquiry, event);
        break;
    case UCSD_EVENT_LAUNCH_END:
        ucsd_inquiry_track(inquiry, event->identity.pid)->end = event;
        break;
    case UCSD_EVENT_REPORT:
        take_report(inquiry, event);
        break;
    case UCSD_EVENT_STUCK:
        ucsd_hang_watch_set(&ucsd_inquiry_track(inquiry, event->said.launcher)->hang,
                            event->said.hang_timeout, event->said.aborts);
        break;
    case UCSD_EVENT_UNLOADED:
        if (inquiry->unloaded_remedy == NULL) {
            inquiry->unloaded_remedy = ucsd_unloaded_remedy(&inquiry->arena);
            ucsd_warn("a process could not load our library, and runs without it; %s",
                      inquiry->unloaded_remedy);
        }
        break;
    case UCSD_EVENT_ALARM:
    case UCSD_EVENT_ENDING:
        if (event->launcher != NULL) {
            take_message(inquiry, event);
        } else if (!ucsd_is_interrupted) {
            ucsd_list_add(&ucsd_inquiry_track(inquiry, event->said.launcher)->endings,
                          &inquiry->arena, event);
        }
        break;
    case UCSD_EVENT_EXIT:
        inquiry->exit = event;
        break;
    }
}

void ucsd_inquiry_listen(ucsd_inquiry_t *inquiry, ucsd_time_t patience)
{
    const ucsd_run_t *run = inquiry->run;
    struct pollfd wakeup = {.fd = run->wakeup_fd, .events = POLLIN};
    bool is_abandoned = false;
    char bytes[256];
    ucsd_event_t *event;

    if (inquiry->exit == NULL && poll(&wakeup, 1, (int)patience) > 0) {
        is_abandoned = read(wakeup.fd, bytes, sizeof(bytes)) == 0;
    }
    while ((event = ucsd_journal_next(run->journal, &inquiry->journal_offset, &inquiry->arena))) {
        take_event(inquiry, event);
    }
    if (is_abandoned && inquiry->exit == NULL) {
        inquiry->exit = UCSD_NEW(&inquiry->arena, ucsd_event_t);
    }
    if (inquiry->exit != NULL || ucsd_now() >= inquiry->spool.read_at) {
        ucsd_list_t spooled = ucsd_spool_read(&inquiry->spool, &inquiry->arena);

        UCSD_FOR_EACH (ucsd_event_t, report, &spooled) {
            take_report(inquiry, report);
        }
    }
}

bool ucsd_tracked_has_failure(const ucsd_tracked_t *tracked, size_t first, bool must_be_own_fault)
{
    for (size_t i = first; i < tracked->reports.count; i++) {
        const ucsd_mark_facts_t *said = &((const ucsd_event_t *)tracked->reports.items[i])->said;
        bool is_own_fault =
            strcmp(said->cause, "mpi-abort") == 0 || said->verdict_kind == UCSD_VERDICT_EXIT ||
            (said->verdict_kind == UCSD_VERDICT_CRASH && strcmp(said->cause, "ucx-error") != 0);

        if (said->role == UCSD_ROLE_RANK && said->verdict_kind != UCSD_VERDICT_HANG &&
            said->verdict_kind != UCSD_VERDICT_INTERRUPTED &&
            (is_own_fault || !must_be_own_fault)) {
            return true;
        }
    }
    return false;
}

/* Launchers exit with 128 + N for the worst of the signals, or with their ranks' statuses ORed. */
static bool agrees_with_status(const ucsd_ending_t *ending, int status)
{
    int code = ucsd_shell_status(status);

    if (ending->signal == 0 || ending->is_out_of_memory) {
        return code != 0;
    }
    return code > 128 || (code & ending->signal) == ending->signal;
}

bool ucsd_tracked_endings_are_borne_out(const ucsd_inquiry_t *inquiry,
                                        const ucsd_tracked_t *tracked)
{
    const ucsd_event_t *end = tracked->end ?: inquiry->exit;

    if (tracked->has_lost_rank || ucsd_tracked_has_failure(tracked, 0, false)) {
        return true;
    }
    UCSD_FOR_EACH (const ucsd_event_t, event, &tracked->endings) {
        if (event->launcher != NULL && end != NULL &&
            (event->launcher->has_workers ? end->status != 0
                                          : agrees_with_status(&event->ending, end->status))) {
            return true;
        }
    }
    return false;
}

typedef struct {
    ucsd_job_t *job;
    bool was_added;
} delivery_t;

static void deliver_record(const char *text, size_t size, void *arg)
{
    delivery_t *delivery = arg;

    delivery->was_added = ucsd_job_add_text(delivery->job, text, size) == NULL;
}

static bool add_sent_record(const ucsd_event_t *event, ucsd_job_t *job)
{
    delivery_t delivery = {job, false};
    ucsd_assembler_t assembler = {.on_message = deliver_record, .arg = &delivery};

    ucsd_assembler_feed(&assembler, event->pieces, event->pieces_size);
    ucsd_assembler_release(&assembler);
    return delivery.was_added;
}

static ucsd_verdict_kind_t kind_of(const ucsd_mark_facts_t *said)
{
    if (said->type == UCSD_MARK_FATAL) {
        return UCSD_VERDICT_CRASH;
    }
    return said->verdict_kind < UCSD_VERDICT_KIND_COUNT ? (ucsd_verdict_kind_t)said->verdict_kind
                                                        : UCSD_VERDICT_NONE;
}

static void read_raw_report(const ucsd_event_t *event, ucsd_record_t *record)
{
    ucsd_list_t lines = ucsd_list_split(event->pieces, &record->arena, "\r\n");

    UCSD_FOR_EACH (const char, line, &lines) {
        ucsd_read_own_line(record, line);
    }
}

/* Its record has not come whole, but its marks say who has failed. */
static void add_bare_failure(const ucsd_event_t *event, ucsd_job_t *job)
{
    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;

    ucsd_record_init(&record);
    record.identity = event->identity;
    record.identity.size = job->size ?: UCSD_MIN(event->said.job_size, UCSD_RANKS_MAX);
    record.kind = kind_of(&event->said);
    record.cause.name = event->said.cause[0] != '\0' ? event->said.cause : NULL;
    ucsd_checked(
        ucsd_vector_push(&record.threads, &(ucsd_thread_record_t){.tid = event->identity.pid}));
    if (event->is_raw) {
        read_raw_report(event, &record);
    }
    if (record.kind != UCSD_VERDICT_NONE && event->said.role != UCSD_ROLE_CHILD &&
        ucsd_job_add_process(job, &record) == NULL) {
        ucsd_note_t *note = ucsd_job_note(
            job, "%s",
            event->is_raw ? "the reporter could not run there, so only its raw frames are known"
                          : "its stack is known only from its own report");

        ucsd_rank_set_add(&note->ranks, &job->arena, event->identity.rank);
    }
}

/* Returns whether the job has it. The order in which reports arrived is safe from nodes' clocks. */
static bool date_report(const ucsd_tracked_t *tracked, const ucsd_event_t *event, ucsd_job_t *job)
{
    bool is_cut_short = event->said.type != UCSD_MARK_END;
    bool is_known = false;

    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        bool is_same_kind = process->kind == kind_of(&event->said);

        if (process->identity.pid == event->identity.pid &&
            process->identity.rank == event->identity.rank && (is_same_kind || is_cut_short)) {
            process->time = event->time;
            is_known = true;
        } else if (is_same_kind && tracked->pid != 0) {
            is_known |= ucsd_rank_set_has(&process->alike, event->identity.rank);
        }
    }
    return is_known;
}

static void add_reports(const ucsd_tracked_t *tracked, ucsd_job_t *job)
{
    bool has_rank = job->processes.count > 0;

    UCSD_FOR_EACH (const ucsd_event_t, event, &tracked->reports) {
        has_rank |= event->said.role == UCSD_ROLE_RANK;
    }
    UCSD_FOR_EACH (const ucsd_event_t, event, &tracked->reports) {
        ucsd_role_t role = event->said.role;

        /* A report cut short, after others were not, is of a rank that was being killed. */
        bool counts = role == UCSD_ROLE_RANK || role == UCSD_ROLE_CHILD ||
                      (!has_rank && !ucsd_workers_was_being_ended(tracked, event)) ||
                      (tracked->pid == 0 && event->said.type == UCSD_MARK_END);
        if (!date_report(tracked, event, job) && counts) {
            if (event->is_raw || !add_sent_record(event, job)) {
                add_bare_failure(event, job);
            }
            date_report(tracked, event, job);
        }
    }
}

void ucsd_inquiry_add_saved(const ucsd_inquiry_t *inquiry, const char *launcher, ucsd_job_t *job)
{
    const ucsd_run_t *run = inquiry->run;

    if (run->config->report_dir[0] != '\0') {
        job->id = ucsd_strf(&job->arena, "%s.%s", run->token, launcher);
        job->demands_id = true;
        ucsd_job_load(job, (char *[]){(char *)run->config->report_dir, NULL}, false);
        job->demands_id = false;
    }
}

void ucsd_inquiry_add_heard(ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked, ucsd_job_t *job)
{
    bool believes_launcher = ucsd_tracked_endings_are_borne_out(inquiry, tracked);

    add_reports(tracked, job);
    job->unloaded_remedy = inquiry->unloaded_remedy;
    UCSD_FOR_EACH (const ucsd_event_t, event, &tracked->endings) {
        if ((event->launcher != NULL && !believes_launcher) ||
            event->ending.rank >= (job->size ?: UCSD_RANKS_MAX)) {
            continue;
        }

        ucsd_ending_t *ending = UCSD_NEW(&job->arena, ucsd_ending_t);
        *ending = event->ending;
        ending->host = event->identity.host[0] != '\0'
                           ? ucsd_short_host(event->identity.host, &inquiry->arena)
                           : NULL;
        ucsd_list_add(&job->endings, &job->arena, ending);
    }
}
