#include "job/workers.h"

#include "analyze/verdict.h"
#include "capture/workers.h"
#include "job/node.h"
#include "job/peers.h"
#include "launch/running.h"
#include "protocol/environment.h"
#include "render/render.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#define LOOK_INTERVAL_MIN UCSD_SECOND
#define LOOK_INTERVAL_MAX (10 * UCSD_SECOND)

/* The node on which a worker was killed learns how from its own torchrun, which takes a moment. */
#define PEER_PATIENCE (4 * UCSD_SECOND)

/* In seconds. The next workers may have started by the time that `run` reads of a failure. */
#define LOG_DELAY_MAX 1.0

/* A message has a line for each of these, and then the verdict as it was printed. */
enum {
    TOKEN_LINE,
    KIND_LINE,
    FIRST_TEXT_LINE
};

typedef struct ucsd_attempt {
    ucsd_tracked_t *previous; /* or NULL */
    double failed_at;         /* so a worker that starts later is of the next attempt; or 0 */
    double began_at;          /* no worker of this attempt has reported until then */
    ucsd_time_t look_at;
    bool is_served;
    int inbox; /* from ucsd_peers_serve() */
} attempt_t;

static attempt_t *attempt_of(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    return tracked->attempt = tracked->attempt ?: UCSD_NEW(&inquiry->arena, attempt_t);
}

/* NULL unless torchrun itself is the launcher. */
static const ucsd_launch_t *own_torchrun(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    if (tracked->launcher != &ucsd_torchrun) {
        return NULL;
    }
    ucsd_tracked_can_be_surveyed(inquiry, tracked);
    return tracked->launch;
}

/* ---- Attempts ---- */

static void note_failure(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, double time)
{
    attempt_t *attempt = attempt_of(inquiry, tracked);

    attempt->failed_at = attempt->failed_at != 0 ? attempt->failed_at : time;
}

static ucsd_tracked_t *begin_next_attempt(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                                          double time)
{
    static const ucsd_event_t failure = {.status = W_EXITCODE(EXIT_FAILURE, 0)};
    ucsd_tracked_t *next = ucsd_inquiry_add_launch(inquiry, tracked->pid);

    next->launcher = tracked->launcher;
    next->launch = tracked->launch;
    next->has_own_log = tracked->has_own_log;
    next->has_workers = tracked->has_workers = true;
    ucsd_hang_watch_set(&next->hang, tracked->hang.timeout, tracked->hang.aborts);
    *attempt_of(inquiry, next) = (attempt_t){.previous = tracked,
                                             .began_at = time,
                                             .is_served = tracked->attempt->is_served,
                                             .inbox = tracked->attempt->inbox};
    tracked->has_ended = true;
    tracked->end = &failure;
    return next;
}

/* When the oldest worker on this node was started, or 0 if there is none. */
static double find_start(const ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_node_t node = {.arena = &arena,
                        .kind = UCSD_KIND_RUN,
                        .key = ucsd_strf(&arena, "%s.%d", inquiry->run->token, tracked->pid),
                        .user = geteuid()};
    ucsd_list_t ranks = ucsd_node_ranks(&node);
    double oldest = 0;

    UCSD_FOR_EACH (const ucsd_process_t, rank, &ranks) {
        double start = ucsd_worker_start(rank->identity.pid);

        oldest = oldest == 0 || (start != 0 && start < oldest) ? start : oldest;
    }
    return oldest;
}

bool ucsd_workers_was_being_ended(const ucsd_tracked_t *tracked, const ucsd_event_t *report)
{
    UCSD_FOR_EACH (const ucsd_event_t, event, &tracked->endings) {
        if (event->launcher == &ucsd_torchrun && event->ending.signal != 0 &&
            event->ending.rank != report->identity.rank) {
            return report->said.type != UCSD_MARK_END;
        }
    }
    return false;
}

/* A report that was cut short does not say when its worker started, but only when it began. */
static bool is_of_earlier_attempt(const attempt_t *attempt, const ucsd_event_t *report)
{
    return attempt->previous != NULL &&
           (report->said.worker_start != 0
                ? report->said.worker_start < attempt->previous->attempt->failed_at
                : report->time <= attempt->began_at);
}

ucsd_tracked_t *ucsd_workers_take_report(ucsd_inquiry_t *inquiry, ucsd_tracked_t *latest,
                                         const ucsd_event_t *report)
{
    const attempt_t *attempt = attempt_of(inquiry, latest);
    double start = report->said.worker_start;
    ucsd_tracked_t *tracked = latest;

    latest->has_workers |= start != 0;
    if (attempt->failed_at != 0 && start > attempt->failed_at) {
        return begin_next_attempt(inquiry, latest, start);
    }
    while (is_of_earlier_attempt(tracked->attempt, report)) {
        tracked = tracked->attempt->previous;
    }
    return tracked;
}

/* On one node, the line that it logs says all, and the workers are gone by then. */
static void take_only_nodes_ending(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                                   ucsd_event_t *message)
{
    double start = find_start(inquiry, tracked);
    double failed_at = message->time - LOG_DELAY_MAX;

    /* If they are not, the job is quoting an old log. */
    if (start == 0 || start > failed_at) {
        ucsd_identity_read_host(&message->identity);
        ucsd_list_add(&tracked->endings, &inquiry->arena, message);
        note_failure(inquiry, tracked, failed_at);
        begin_next_attempt(inquiry, tracked, message->time);
    }
}

bool ucsd_workers_take_message(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                               ucsd_event_t *message)
{
    bool is_logged = message->identity.host[0] == '\0'; /* and its rank is then a local one */

    /* To a launcher above torchrun a rank is a whole node, whose status only sums up the workers'.
     */
    if (message->launcher != &ucsd_torchrun) {
        message->ending.rank = tracked->has_workers ? -1 : message->ending.rank;
        return tracked->has_workers && message->ending.signal == 0;
    }

    const ucsd_launch_t *launch = own_torchrun(inquiry, tracked);
    if (launch != NULL && launch->peers == NULL) {
        if (is_logged && !ucsd_is_interrupted) {
            take_only_nodes_ending(inquiry, tracked, message);
        }
        return true;
    }
    if (is_logged) {
        note_failure(inquiry, tracked, message->time - LOG_DELAY_MAX);
        tracked->is_suspect |= message->ending.signal != 0;
    }
    return is_logged;
}

/* ---- Peers ---- */

static bool has_peers(const ucsd_tracked_t *tracked)
{
    return tracked->attempt != NULL && tracked->attempt->is_served;
}

/* Returns whether there was one. */
static bool show_peers_verdict(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                               ucsd_time_t patience)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    struct pollfd inbox = {.fd = tracked->attempt->inbox, .events = POLLIN};
    char message[16384];
    ssize_t size =
        poll(&inbox, 1, (int)patience) > 0 ? read(inbox.fd, message, sizeof(message)) : 0;
    ucsd_list_t lines =
        ucsd_list_split(ucsd_strf(&arena, "%.*s", (int)UCSD_MAX(size, 0), message), &arena, "\n");

    if (lines.count <= FIRST_TEXT_LINE || ucsd_verdict_kinds[tracked->reported].is_final) {
        return false;
    }

    /* One `run` may have started several torchruns of the job. */
    if (strcmp(lines.items[TOKEN_LINE], inquiry->run->token) != 0) {
        const ucsd_list_t text = {lines.items + FIRST_TEXT_LINE, lines.count - FIRST_TEXT_LINE};

        dprintf(STDERR_FILENO, "\n%s\n", ucsd_list_join(&text, &arena, "\n"));
    }
    tracked->reported = ucsd_verdict_kind_named(lines.items[KIND_LINE]);
    inquiry->outcome |= UCSD_OUTCOME_REPORTED;
    note_failure(inquiry, tracked, ucsd_wall_time());
    return true;
}

/* The launch that is being reported on; after the command has exited, the last with peers. */
static ucsd_tracked_t *find_publisher(const ucsd_inquiry_t *inquiry)
{
    ucsd_tracked_t *latest = NULL;

    UCSD_FOR_EACH (ucsd_tracked_t, tracked, &inquiry->launches) {
        latest = has_peers(tracked) ? tracked : latest;
    }
    return inquiry->current ?: latest;
}

bool ucsd_workers_defer_to_peer(ucsd_inquiry_t *inquiry, ucsd_job_t *job)
{
    ucsd_tracked_t *tracked = find_publisher(inquiry);

    if (tracked == NULL || !has_peers(tracked)) {
        return false;
    }

    bool knows_only_effects = ucsd_first_failure_is_effect(job) && job->missing.count > 0 &&
                              ucsd_first_ending(job) == NULL;
    return show_peers_verdict(inquiry, tracked, knows_only_effects ? PEER_PATIENCE : 0);
}

void ucsd_workers_tell_peers(ucsd_inquiry_t *inquiry, ucsd_job_t *job, const char *page)
{
    ucsd_tracked_t *tracked = find_publisher(inquiry);
    char *message = NULL;
    size_t size = 0;

    if (tracked == NULL) {
        return;
    }
    note_failure(inquiry, tracked, ucsd_wall_time());
    if (!has_peers(tracked)) {
        return;
    }

    FILE *stream = ucsd_checked(open_memstream(&message, &size));
    fprintf(stream, "%s\n%s\n", inquiry->run->token, ucsd_verdict_kinds[job->verdict.kind].name);
    ucsd_render_text(job, stream, UCSD_TREE_NONE, false);
    if (page != NULL) {
        ucsd_identity_t here;

        ucsd_identity_read_host(&here);
        fprintf(stream, "ucs-debug: full report in %s, written on %s\n", page, here.host);
    }
    fclose(stream);
    ucsd_peers_tell(tracked->launch->peers, message);
    free(message);
}

void ucsd_workers_watch(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked)
{
    if (!ucsd_tracked_is_alive(inquiry, tracked)) {
        return;
    }

    const ucsd_launch_t *launch = own_torchrun(inquiry, tracked);
    attempt_t *attempt = attempt_of(inquiry, tracked);
    tracked->has_workers |= launch != NULL;
    if (launch != NULL && launch->peers != NULL && !attempt->is_served) {
        attempt->inbox = ucsd_peers_serve(launch);
        attempt->is_served = true;
    }
    if (tracked->has_workers && attempt->failed_at != 0 && ucsd_now() >= attempt->look_at) {
        ucsd_time_t since = (ucsd_time_t)((ucsd_wall_time() - attempt->failed_at) * UCSD_SECOND);

        attempt->look_at =
            ucsd_deadline(UCSD_MIN(UCSD_MAX(since / 8, LOOK_INTERVAL_MIN), LOOK_INTERVAL_MAX));

        double start = find_start(inquiry, tracked);
        if (start > attempt->failed_at) {
            begin_next_attempt(inquiry, tracked, start);
            return;
        }
    }
    if (attempt->is_served) {
        show_peers_verdict(inquiry, tracked, 0);
    }
}
