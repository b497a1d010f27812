#include "job/relay.h"

#include "base/output.h"

#include <sys/ioctl.h>

/* Long enough for the rest of a torn line to come, and too short to notice at a prompt. */
#define HOLD_TIME 20

/* A program that sets the terminal's modes and prints nothing gets them after this long. */
#define MODES_TICK 50

/*
 * How far we read ahead of a slow reader. A launcher that cannot write its stdout forwards no
 * stderr either, and so no report.
 */
#define BACKLOG_MAX ((size_t)4 << 20)

/* More than a pipe can hold, so that a writer which outlives the job cannot keep us here. */
#define DRAIN_MAX ((size_t)4 << 20)

/* The end of a flood is still read, since a launcher's last words may be there. */
#define FLOOD_MIN       16384
#define FLOOD_END       2048
#define FLOOD_PIPE_SIZE (256 << 10)
#define FLOOD_PATIENCE  100

void ucsd_relay_open(ucsd_relay_t *relay, int destination, ucsd_watcher_t *watcher)
{
    int ends[2];

    relay->source = relay->job_end = -1;
    relay->watcher = watcher;
    relay->scanner.journal = watcher->journal;
    relay->scanner.reader = &watcher->endings;
    ucsd_sink_open(&relay->sink, destination);
    relay->is_terminal = ucsd_terminal_open(&relay->terminal, destination, ends);
    if (relay->is_terminal || pipe(ends) == 0) {
        relay->source = ends[0];
        relay->job_end = ends[1];
        fcntl(relay->source, F_SETFD, FD_CLOEXEC);
        fcntl(relay->job_end, F_SETFD, FD_CLOEXEC);
        fcntl(relay->source, F_SETFL, O_NONBLOCK);
    }
}

void ucsd_relay_pass_floods(ucsd_relay_t *relay)
{
    relay->passes_floods = !relay->sink.may_block && fcntl(relay->sink.fd, F_GETPIPE_SZ) > 0;
    if (relay->passes_floods) {
        fcntl(relay->source, F_SETPIPE_SZ, FLOOD_PIPE_SIZE);
    }
}

static void stop(ucsd_relay_t *relay)
{
    ucsd_close(relay->source);
    relay->source = -1;
    relay->is_terminal = false;
    relay->flood_waits_until = 0;
}

static void deliver(ucsd_relay_t *relay, const char *lines, size_t size)
{
    ucsd_sink_write(&relay->sink, lines, size);
    ucsd_scanner_feed(&relay->scanner, lines, size);
}

void ucsd_relay_show_released(ucsd_relay_t *relay)
{
    ucsd_bytes_t *released = &relay->watcher->released;

    ucsd_sink_write(&relay->sink, released->data, released->size);
    ucsd_bytes_clear(released);
}

static void deliver_filtered(ucsd_relay_t *relay, size_t size)
{
    size_t kept = 0;

    for (size_t start = 0; start < size;) {
        char *line = relay->buffer + start;
        size_t length = ucsd_line_length(line, size - start);
        size_t filtered = ucsd_watcher_filter(relay->watcher, line, length);

        memmove(relay->buffer + kept, line, filtered);
        kept += filtered;
        start += length;
        if (relay->watcher->released.size > 0) {
            deliver(relay, relay->buffer, kept);
            ucsd_relay_show_released(relay);
            kept = 0;
        }
    }
    deliver(relay, relay->buffer, kept);
}

/* Pass on the first @a size bytes that are held. */
static void release(ucsd_relay_t *relay, size_t size)
{
    if (ucsd_watcher_may_edit(relay->watcher, relay->buffer, size)) {
        deliver_filtered(relay, size);
    } else {
        deliver(relay, relay->buffer, size);
    }
    relay->held -= size;
    memmove(relay->buffer, relay->buffer + size, relay->held);
}

/* Returns the number of bytes read. */
static size_t read_source(ucsd_relay_t *relay)
{
    bool starts_line = relay->held == 0;
    ssize_t count =
        read(relay->source, relay->buffer + relay->held, sizeof(relay->buffer) - relay->held);
    bool has_ended = count == 0 || (count < 0 && errno != EAGAIN); /* a terminal ends with EIO */

    relay->held += (size_t)UCSD_MAX(count, 0);

    /* After the read, so that the modes are set by the time that the output after them shows. */
    if (relay->is_terminal) {
        ucsd_terminal_match_modes(&relay->terminal);
        relay->held = ucsd_terminal_undo_returns(&relay->terminal, relay->buffer, relay->held);
    }
    if (has_ended) {
        stop(relay);
    }
    if (count <= 0) {
        return 0;
    }

    const char *newline = memrchr(relay->buffer, '\n', relay->held);
    if (newline != NULL) {
        release(relay, (size_t)(newline + 1 - relay->buffer));
    }
    if (relay->held > (size_t)2 * UCSD_LINE_MAX) {
        release(relay, relay->held);
    }
    if (newline != NULL || starts_line) {
        relay->held_until = ucsd_deadline(HOLD_TIME);
    }
    return (size_t)count;
}

/* Moves the pipe's pages without copying them. Returns false if the source is to be read. */
static bool pass_flood(ucsd_relay_t *relay)
{
    ucsd_time_t waits_until = relay->flood_waits_until;
    int available = 0;

    relay->flood_waits_until = 0;
    if (!relay->passes_floods || relay->watcher->open_count > 0 ||
        ioctl(relay->source, FIONREAD, &available) != 0 || available < FLOOD_MIN) {
        return false;
    }
    if (relay->held > 0) {
        release(relay, relay->held);
    }
    if (ucsd_sink_backlog(&relay->sink) == 0) {
        if (splice(relay->source, NULL, relay->sink.fd, NULL, (size_t)available - FLOOD_END,
                   SPLICE_F_NONBLOCK) > 0) {
            return true;
        }
        if (errno != EAGAIN) {
            return false;
        }
    }

    relay->flood_waits_until = waits_until ?: ucsd_deadline(FLOOD_PATIENCE);
    return ucsd_now() < relay->flood_waits_until;
}

static bool wants_input(const ucsd_relay_t *relay)
{
    return relay->source >= 0 && ucsd_sink_backlog(&relay->sink) < BACKLOG_MAX;
}

ucsd_time_t ucsd_relay_prepare_poll(const ucsd_relay_t *relay, struct pollfd events[2])
{
    ucsd_time_t deadline = relay->is_terminal ? ucsd_deadline(MODES_TICK) : UCSD_NEVER;
    bool is_flood_waiting = ucsd_now() < relay->flood_waits_until;
    bool reads = wants_input(relay) && !is_flood_waiting;
    bool writes = ucsd_sink_backlog(&relay->sink) > 0 || is_flood_waiting;

    events[0] = (struct pollfd){.fd = reads ? relay->source : -1, .events = POLLIN};
    events[1] = (struct pollfd){.fd = writes ? relay->sink.fd : -1, .events = POLLOUT};
    if (is_flood_waiting) {
        deadline = UCSD_MIN(deadline, relay->flood_waits_until);
    }
    if (relay->held > 0) {
        deadline = UCSD_MIN(deadline, relay->held_until);
    }
    if (relay->scanner.tail_size > 0) {
        deadline = UCSD_MIN(deadline, relay->scanner.period_end);
    }
    return deadline;
}

void ucsd_relay_pump(ucsd_relay_t *relay)
{
    ucsd_sink_pump(&relay->sink);
    if (wants_input(relay) && !pass_flood(relay)) {
        read_source(relay);
    }
    if (relay->held > 0 && (relay->source < 0 || ucsd_now() >= relay->held_until)) {
        release(relay, relay->held);
    }
    if (relay->scanner.tail_size > 0 && ucsd_now() >= relay->scanner.period_end) {
        ucsd_scanner_catch_up(&relay->scanner);
    }
    if (relay->sink.is_broken) {
        stop(relay); /* so that the job gets the SIGPIPE that it would have got */
    }
}

void ucsd_relay_drain(ucsd_relay_t *relay)
{
    for (size_t total = 0; total < DRAIN_MAX && relay->source >= 0;) {
        size_t count = read_source(relay);

        if (count == 0) {
            break;
        }
        total += count;
    }
    release(relay, relay->held);
    ucsd_scanner_catch_up(&relay->scanner);
}
