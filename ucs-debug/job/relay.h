/* Carrying one of the job's output streams to ours, past the watcher. */
#ifndef UCSD_JOB_RELAY_H
#define UCSD_JOB_RELAY_H

#include "base/sys.h"
#include "job/watcher.h"

typedef struct {
    int source;  /* -1 once it has ended, or if there is nothing to relay to */
    int job_end; /* what the job writes to; -1 once that is handed over */
    int destination;
    bool has_lost_output;
    size_t held; /* bytes of an unfinished line */
    ucsd_time_t held_until;
    char buffer[65536];
} ucsd_relay_t;

/** The job gets a terminal if @a destination is one, so that it buffers and colours as before. */
void ucsd_relay_open(ucsd_relay_t *relay, int destination);

/** Pass on what has come, without waiting for more. Returns the number of bytes read. */
size_t ucsd_relay_pump(ucsd_relay_t *relay, ucsd_watcher_t *watcher);

/** Pass on the unfinished line too. */
void ucsd_relay_flush(ucsd_relay_t *relay, ucsd_watcher_t *watcher);

void ucsd_relay_show_released(ucsd_relay_t *relay, ucsd_watcher_t *watcher);

void ucsd_relay_copy_window_size(const ucsd_relay_t *relay);

#endif
