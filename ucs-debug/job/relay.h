/* Carrying one of the job's output streams to ours, past the watcher. */
#ifndef UCSD_JOB_RELAY_H
#define UCSD_JOB_RELAY_H

#include "job/scanner.h"
#include "job/terminal.h"
#include "job/watcher.h"

#include <poll.h>

typedef struct {
    int source;  /* -1 once it has ended, or if there is nothing to relay */
    int job_end; /* what the job writes to; -1 once that is handed over */
    bool is_terminal;
    ucsd_terminal_t terminal;
    ucsd_sink_t sink;
    ucsd_watcher_t *watcher;
    ucsd_scanner_t scanner;
    bool passes_floods;            /* unread, since reports seldom come this way */
    ucsd_time_t flood_waits_until; /* for the reader, before it is read ahead; or 0 */
    size_t held;                   /* bytes of an unfinished line */
    ucsd_time_t held_until;
    char buffer[65536];
} ucsd_relay_t;

/** The job gets a terminal if @a destination is one, so that it buffers and colours as before. */
void ucsd_relay_open(ucsd_relay_t *relay, int destination, ucsd_watcher_t *watcher);

/** For a stream that is only stdout: where it goes to a pipe, pass most of a flood on unread. */
void ucsd_relay_pass_floods(ucsd_relay_t *relay);

/** Set what it is waiting for. Returns when to pump it even if none of that happens. */
ucsd_time_t ucsd_relay_prepare_poll(const ucsd_relay_t *relay, struct pollfd events[2]);

/** Pass on what has come, without waiting for either side. */
void ucsd_relay_pump(ucsd_relay_t *relay);

/** Take in all that the job has written so far, with its unfinished line. */
void ucsd_relay_drain(ucsd_relay_t *relay);

/** Show the reports that the watcher has released. */
void ucsd_relay_show_released(ucsd_relay_t *relay);

#endif
