#include "job/inquiry.h"

#include "capture/logs/own_report.h"
#include "launch/hosts.h"
#include "launch/running.h"
#include "model/add.h"
#include "protocol/environment.h"
#include "protocol/marks.h"
#include "render/render.h"

#include <poll.h>

/* A launcher has its last words just before it exits. */
#define LAST_WORDS (2 * UCSD_SECOND)

ucsd_case_t *ucsd_inquiry_case(ucsd_inquiry_t *inquiry, pid_t launcher)
{
    UCSD_FOR_EACH (ucsd_case_t, known, &inquiry->cases) {
        if (known->launcher == launcher) {
            return known;
        }
    }

    ucsd_case_t *each = UCSD_NEW(&inquiry->arena, ucsd_case_t);
    each->launcher = launcher;
    each->last_alive = ucsd_now();
    each->launch = launcher != 0
                       ? ucsd_launch_of_process(launcher, &inquiry->arena)
                       : ucsd_launch_without_launcher(inquiry->brief->token, &inquiry->arena);
    ucsd_list_add(&inquiry->cases, &inquiry->arena, each);
    return each;
}

bool ucsd_case_is_alive(const ucsd_inquiry_t *inquiry, ucsd_case_t *each)
{
    bool is_alive = inquiry->exit == NULL && each->launch != NULL &&
                    (each->launcher == 0 || ucsd_process_state(each->launcher, NULL) != 0);

    each->last_alive = is_alive ? ucsd_now() : each->last_alive;
    return is_alive;
}

ucsd_survey_t ucsd_case_survey(const ucsd_case_t *each, ucsd_time_t budget, ucsd_arena_t *arena)
{
    ucsd_launch_t *launch = ucsd_checked(ucsd_arena_copy(arena, each->launch, sizeof(*launch)));

    launch->arena = arena;
    return (ucsd_survey_t){.launch = launch, .budget = budget};
}

/* A launcher does not sign what it prints. */
static ucsd_case_t *find_speaker(ucsd_inquiry_t *inquiry)
{
    for (size_t i = inquiry->cases.count; i-- > 0;) {
        ucsd_case_t *each = inquiry->cases.items[i];

        if (each->launcher != 0 &&
            (ucsd_case_is_alive(inquiry, each) || ucsd_now() < each->last_alive + LAST_WORDS)) {
            return each;
        }
    }

    ucsd_list_t launchers = ucsd_find_launchers(inquiry->brief->command, &inquiry->arena);
    const ucsd_process_t *only = launchers.count == 1 ? launchers.items[0] : NULL;
    if (only == NULL) {
        return ucsd_inquiry_case(inquiry, 0);
    }

    /* Its stdout may be heard although its ranks are not. They belong to no launcher's case. */
    const char *name = ucsd_environment_get(&only->environment, UCSD_LAUNCHER_VARIABLE) ?: "";
    return ucsd_inquiry_case(inquiry, strcmp(name, UCSD_UNHEARD) != 0 ? only->identity.pid : 0);
}

static void take_report(ucsd_inquiry_t *inquiry, ucsd_event_t *event)
{
    ucsd_case_t *each =
        event->role != 0 ? ucsd_inquiry_case(inquiry, event->launcher) : find_speaker(inquiry);
    void **text = ucsd_table_slot(&inquiry->texts, &inquiry->arena, &event->signature,
                                  sizeof(event->signature));

    *text = *text == NULL && event->text_size > 0 ? (void *)event->text : *text;
    event->text = event->text_size > 0 ? event->text : *text ?: "";
    ucsd_list_add(&each->reports, &inquiry->arena, event);
    if (event->hold > 0) {
        ucsd_list_add(&each->holders, &inquiry->arena, event);
    }
}

static void take_event(ucsd_inquiry_t *inquiry, ucsd_event_t *event)
{
    ucsd_case_t *each;

    switch (event->type) {
    case UCSD_EVENT_REPORT:
        take_report(inquiry, event);
        break;
    case UCSD_EVENT_STUCK:
        ucsd_inquiry_case(inquiry, event->launcher)->stuck = event;
        break;
    case UCSD_EVENT_ALARM:
    case UCSD_EVENT_ENDING:
        each = event->launcher != 0 ? ucsd_inquiry_case(inquiry, event->launcher)
                                    : find_speaker(inquiry);
        each->is_suspect |= each->launcher != 0 &&
                            (event->type == UCSD_EVENT_ALARM || event->obituary.ending.signal != 0);
        if (event->type == UCSD_EVENT_ENDING && !ucsd_is_interrupted) {
            ucsd_list_add(&each->endings, &inquiry->arena, event);
        }
        break;
    case UCSD_EVENT_EXIT:
        inquiry->exit = event;
        break;
    }
}

void ucsd_inquiry_listen(ucsd_inquiry_t *inquiry, ucsd_time_t patience)
{
    const ucsd_brief_t *brief = inquiry->brief;
    bool is_abandoned = false;
    char rings[256];

    if (inquiry->exit == NULL &&
        poll(&(struct pollfd){.fd = brief->doorbell, .events = POLLIN}, 1, (int)patience) > 0) {
        is_abandoned = read(brief->doorbell, rings, sizeof(rings)) == 0;
    }
    for (ucsd_event_t *event; (event = ucsd_journal_next(brief->journal, &inquiry->journal_offset,
                                                         &inquiry->arena)) != NULL;) {
        take_event(inquiry, event);
    }
    if (is_abandoned && inquiry->exit == NULL) {
        inquiry->exit = UCSD_NEW(&inquiry->arena, ucsd_event_t);
    }
}

static void add_from_text(const ucsd_event_t *event, ucsd_job_t *job)
{
    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;

    ucsd_record_init(&record);
    record.identity = event->identity;
    record.identity.size = job->size ?: event->identity.size;
    record.time = event->time;

    ucsd_list_t lines = ucsd_list_split(event->text, &record.arena, "\r\n");
    ucsd_read_own_line(&record, "");
    UCSD_FOR_EACH (const char, line, &lines) {
        ucsd_read_own_line(&record, line);
    }
    record.kind = event->kind != UCSD_VERDICT_NONE ? event->kind : record.kind;
    record.cause.name = event->cause[0] != '\0' ? event->cause : NULL;
    if (record.kind != UCSD_VERDICT_NONE) {
        ucsd_job_add_process(job, &record);
    }
}

static bool is_same_process(const ucsd_event_t *event, const ucsd_detail_entry_t *process)
{
    return process->pid == event->identity.pid && process->rank == event->identity.rank &&
           (process->kind == event->kind || event->role == 0);
}

void ucsd_inquiry_add_heard(ucsd_inquiry_t *inquiry, const ucsd_case_t *each, ucsd_job_t *job)
{
    bool has_rank = job->processes.count > 0;

    UCSD_FOR_EACH (const ucsd_event_t, event, &each->reports) {
        has_rank |= event->role == UCSD_ROLE_RANK;
    }
    UCSD_FOR_EACH (const ucsd_event_t, event, &each->reports) {
        bool is_known = false;

        /* The order in which reports arrived here is safe from the nodes' clocks. */
        UCSD_FOR_EACH (ucsd_detail_entry_t, process, &job->processes) {
            process->time = is_same_process(event, process) ? event->time : process->time;
            is_known |=
                is_same_process(event, process) ||
                (process->kind == event->kind &&
                 ucsd_rank_set_has(&process->alike, event->identity.rank) && each->launcher != 0);
        }

        /* A report cut short, after others were not, is of a rank that was being killed. */
        if (!is_known && (event->role == UCSD_ROLE_RANK || event->role == UCSD_ROLE_CHILD ||
                          !has_rank || (each->launcher == 0 && event->role != 0))) {
            add_from_text(event, job);
        }
    }
    UCSD_FOR_EACH (const ucsd_event_t, event, &each->endings) {
        ucsd_ending_t *ending =
            ucsd_checked(ucsd_arena_copy(&job->arena, &event->obituary.ending, sizeof(*ending)));

        ending->host = event->obituary.host[0] != '\0'
                           ? ucsd_short_host(event->obituary.host, &inquiry->arena)
                           : NULL;
        if (ending->rank < (job->size ?: UCSD_RANKS_MAX)) {
            ucsd_list_add(&job->endings, &job->arena, ending);
        }
    }
}

static const char *default_directory(const ucsd_inquiry_t *inquiry, ucsd_arena_t *arena)
{
    static const char *const variables[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};

    for (size_t i = 0; i < UCSD_COUNT(variables); i++) {
        const char *id = getenv(variables[i]);

        if (id != NULL && id[0] != '\0' && strchr(id, '/') == NULL) {
            return ucsd_strf(arena, "ucs-debug-%s", id);
        }
    }
    return ucsd_strf(arena, "ucs-debug-%d", inquiry->brief->run);
}

/* A report that cannot go where it should is still worth having. */
static void write_files(const ucsd_inquiry_t *inquiry, ucsd_job_t *job)
{
    const char *given = inquiry->brief->config->report_dir;
    const char *directory = given[0] != '\0' ? given : default_directory(inquiry, &job->arena);
    const char *page = ucsd_render_files(job, directory);

    if (page == NULL) {
        char *spare = ucsd_strf(&job->arena, "%s/ucs-debug-XXXXXX", getenv("TMPDIR") ?: "/tmp");

        ucsd_warn("cannot write the report in %s: %s", directory, strerror(errno));
        page = mkdtemp(spare) != NULL ? ucsd_render_files(job, spare) : NULL;
    }
    if (page != NULL) {
        ucsd_warn("full report in %s", page);
    }
}

void ucsd_inquiry_publish(ucsd_inquiry_t *inquiry, ucsd_job_t *job)
{
    const ucsd_group_t *only = job->groups.count == 1 ? job->groups.items[0] : NULL;
    ucsd_detail_t detail = inquiry->brief->config->report_detail;
    bool is_shown_already = only != NULL && only->ending != NULL &&
                            only->count == ucsd_rank_set_size(&job->verdict.ranks);
    char *text = NULL;
    size_t size = 0;
    FILE *stream = ucsd_checked(open_memstream(&text, &size));

    /* In one write, so that the job's own output does not cut into it. */
    fputc('\n', stream);
    ucsd_render_text(job, stream,
                     is_shown_already || detail == UCSD_DETAIL_BRIEF ? UCSD_TREE_NONE
                     : detail == UCSD_DETAIL_FULL                    ? UCSD_TREE_WHOLE
                                                                     : UCSD_TREE_SCREEN,
                     ucsd_wants_colour(STDERR_FILENO));
    fclose(stream);
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 3 * UCSD_SECOND) != 0) {
        ucsd_write_all(STDERR_FILENO, text, size);
    }
    free(text);
    write_files(inquiry, job);
    inquiry->outcome |= UCSD_OUTCOME_REPORTED;
}
