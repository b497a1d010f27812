/*
 * Holding a failing rank: it waits for its reporter, so the reporter stays until a collector has
 * taken its record and lets it go. No signal goes to the rank.
 * It tells `run` through stderr, or through the spool if that does not get there.
 */
#include "capture/workers.h"
#include "cli/reporter.h"
#include "job/node.h"
#include "job/pieces.h"
#include "job/spool.h"
#include "model/json.h"
#include "model/trace.h"
#include "protocol/environment.h"
#include "protocol/hearing.h"
#include "protocol/marks.h"
#include "remote/os.h"
#include "signal/spawn.h"

#include <stdio.h>
#include <sys/mman.h>

#define TICK              200
#define SNAPSHOT_PATIENCE (5 * UCSD_SECOND)

/* A launcher may tear the line, so it is said again, a few times and ever later. */
#define FIRST_REPEAT (3 * UCSD_SECOND)
#define REPEAT_LIMIT (10 * UCSD_SECOND)

/* For `run` to find the spool. After that, it must have another file system there. */
#define SPOOL_PATIENCE (6 * UCSD_SECOND)

/* Of the record that is sent, as thousands may be. */
#define SENT_FRAMES_MAX 64

static sigset_t releasing_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, UCSD_RELEASE_SIGNAL);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

static bool offer(ucsd_record_t *record)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = memfd_create("record", MFD_CLOEXEC);
    sigset_t signals = releasing_signals();

    return fd >= 0 && ucsd_record_write(record, fd) &&
           sigprocmask(SIG_BLOCK, &signals, NULL) == 0 && dup3(fd, UCSD_FD_OFFER, O_CLOEXEC) >= 0;
}

/* The rank has every signal blocked, and whoever asks it to end should not have to wait. */
static bool wait_for_release(pid_t rank, ucsd_time_t deadline)
{
    sigset_t signals = releasing_signals();
    char pending[32];

    while (ucsd_now() < deadline) {
        struct timespec left = ucsd_time_left(UCSD_MIN(deadline, ucsd_deadline(TICK)));

        ucsd_linux_status(rank, "ShdPnd:", pending, sizeof(pending));
        if ((strtoull(pending, NULL, 16) & (UCSD_SIGNAL_BIT(SIGINT) | UCSD_SIGNAL_BIT(SIGTERM))) !=
                0 ||
            sigtimedwait(&signals, NULL, &left) > 0) {
            return true;
        }
    }
    return false;
}

void ucsd_offer_snapshot(ucsd_record_t *record)
{
    if (offer(record)) {
        wait_for_release(record->identity.pid, ucsd_deadline(SNAPSHOT_PATIENCE));
    }
}

static void write_marked_line(ucsd_output_t *output, const char *text,
                              const ucsd_mark_facts_t *facts)
{
    char buffer[UCSD_LINE_MAX];
    ucsd_text_t mark = ucsd_text_init(buffer, sizeof(buffer));

    ucsd_mark_format(&mark, getenv(UCSD_TOKEN_VARIABLE) ?: "", facts);
    ucsd_output_line(output, "%s%s", text, buffer);
}

/* What a verdict needs: the failure, and the innermost frames of the thread that it happened in. */
static const char *short_json(ucsd_record_t *record)
{
    const ucsd_record_t whole = *record;
    ucsd_trace_t *trace = ucsd_record_trace(record);
    const ucsd_trace_t whole_trace = *trace;

    record->threads.count = 1;
    record->modules = (ucsd_list_t){0};
    if (trace->count > SENT_FRAMES_MAX) {
        trace->frames = ucsd_checked(ucsd_arena_copy(&record->arena, trace->frames,
                                                     SENT_FRAMES_MAX * sizeof(*trace->frames)));
        trace->frames[SENT_FRAMES_MAX - 1].omitted += trace->count - SENT_FRAMES_MAX;
        trace->count = SENT_FRAMES_MAX;
    }

    const char *text = ucsd_record_json(record);
    record->threads.count = whole.threads.count;
    record->modules = whole.modules;
    *trace = whole_trace;
    return text;
}

static char *read_back(int fd, ucsd_arena_t *arena)
{
    size_t size = (size_t)UCSD_MAX(lseek(fd, 0, SEEK_CUR), 0);
    char *text = UCSD_NEW_ARRAY(arena, char, size + 1);

    return ucsd_read_at(fd, 0, text, size) ? text : NULL;
}

/* For when no collector can take the record: the rank does not wait, or its node is out of reach.
 */
static void send_record(ucsd_output_t *output, ucsd_record_t *record)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const char *text = short_json(record);
    ucsd_list_t pieces =
        text != NULL ? ucsd_pieces_cut(text, strlen(text), &arena) : (ucsd_list_t){0};

    UCSD_FOR_EACH (const char, piece, &pieces) {
        write_marked_line(output, "Record",
                          &(ucsd_mark_facts_t){.type = UCSD_MARK_PIECE,
                                               .piece = piece,
                                               .piece_length = strcspn(piece, " \n")});
    }
}

static void announce(ucsd_output_t *output, const ucsd_record_t *record, ucsd_role_t role,
                     ucsd_time_t hold)
{
    ucsd_mark_facts_t facts = {
        .type = UCSD_MARK_END,
        .launcher = (pid_t)strtol(getenv(UCSD_LAUNCHER_VARIABLE) ?: "", NULL, 10),
        .job_size = record->identity.size,
        .verdict_kind = record->kind,
        .role = role,
        .hold = hold,
        .worker_start = ucsd_worker_start(record->identity.pid),
        .signature = ucsd_failure_signature(ucsd_record_trace(record), record->kind,
                                            record->cause.name, false)};

    snprintf(facts.cause, sizeof(facts.cause), "%s", record->cause.name ?: "");
    write_marked_line(output, hold > 0 ? "Waiting for ucs-debug run" : "End of report", &facts);
}

static bool spool_report(ucsd_record_t *record, ucsd_role_t role, ucsd_time_t hold)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_fd_cleanup) int fd = memfd_create("report", MFD_CLOEXEC);
    const char *spool = getenv(UCSD_SPOOL_VARIABLE);
    ucsd_output_t output = ucsd_identity_output(&record->identity);

    if (spool == NULL || fd < 0) {
        return false;
    }
    output.fd = fd;
    send_record(&output, record);
    announce(&output, record, role, hold);

    const char *lines = read_back(fd, &arena);
    return lines != NULL && ucsd_spool_add(spool, record->identity.host, lines, strlen(lines));
}

/* Returns how long the rank will wait, or 0. */
static ucsd_time_t begin_hold(ucsd_record_t *record, const ucsd_request_t *request)
{
    bool holds = ucsd_request_is_fatal(request) && request->config.hold_timeout > 0 &&
                 offer(record) && ucsd_write_all(UCSD_FD_RESPONSE, "", 1);

    return holds ? request->config.hold_timeout : 0;
}

static void wait_out_hold(const ucsd_record_t *record, ucsd_time_t deadline, ucsd_output_t *output)
{
    if (!wait_for_release(record->identity.pid, deadline)) {
        ucsd_output_line(output, "No word from ucs-debug run within UCS_HOLD_TIMEOUT");
    }
}

static void tell_by_spool(ucsd_record_t *record, const ucsd_request_t *request, ucsd_role_t role,
                          ucsd_output_t *output)
{
    ucsd_time_t hold = role == UCSD_ROLE_RANK ? begin_hold(record, request) : 0;
    ucsd_time_t deadline = ucsd_deadline(hold);

    if (!spool_report(record, role, hold) || hold == 0 ||
        wait_for_release(record->identity.pid, ucsd_deadline(UCSD_MIN(hold, SPOOL_PATIENCE)))) {
        return;
    }
    if (hold > SPOOL_PATIENCE && !ucsd_spool_is_read(getenv(UCSD_SPOOL_VARIABLE))) {
        ucsd_output_line(output, "No word from ucs-debug run, which does not read this stream; "
                                 "give it a --report-dir that all nodes share");
        return;
    }
    wait_out_hold(record, deadline, output);
}

static void tell_by_stderr(ucsd_record_t *record, const ucsd_request_t *request, ucsd_role_t role,
                           ucsd_output_t *output)
{
    bool may_hold = role == UCSD_ROLE_RANK || role == UCSD_ROLE_ALONE;
    ucsd_time_t hold = may_hold ? begin_hold(record, request) : 0;
    ucsd_time_t deadline = ucsd_deadline(hold);

    send_record(output, record);
    announce(output, record, role, hold);
    for (ucsd_time_t pause = FIRST_REPEAT; pause <= REPEAT_LIMIT && ucsd_deadline(pause) < deadline;
         pause *= 2) {
        if (wait_for_release(record->identity.pid, ucsd_deadline(pause))) {
            return;
        }

        /* Whatever forwards our stderr may have stopped. */
        if (pause == FIRST_REPEAT) {
            spool_report(record, role, hold);
        }
        announce(output, record, role, hold);
    }
    if (hold > 0) {
        wait_out_hold(record, deadline, output);
    }
}

/* What a script does to its own programs, as timeout(1) may, must not cost a healthy job a file. */
static bool is_worth_a_file(const ucsd_record_t *record, ucsd_role_t role)
{
    return record->kind == UCSD_VERDICT_INTERRUPTED ? role == UCSD_ROLE_RANK
                                                    : role != UCSD_ROLE_CHILD;
}

void ucsd_tell_run(ucsd_record_t *record, const ucsd_request_t *request, ucsd_role_t role,
                   ucsd_output_t *output)
{
    if (!output->is_stuck && ucsd_stderr_reaches_run()) {
        tell_by_stderr(record, request, role, output);
    } else if (is_worth_a_file(record, role)) {
        tell_by_spool(record, request, role, output);
    }
}
