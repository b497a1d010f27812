/* The command's stdout and stderr: which of them pass through us, and which it writes itself. */
#ifndef UCSD_JOB_STREAMS_H
#define UCSD_JOB_STREAMS_H

#include "job/relay.h"

#define UCSD_STREAMS_POLL_COUNT 4

typedef struct {
    ucsd_relay_t relays[2]; /* stderr's, then stdout's if that has one of its own */
    size_t relay_count;
    int job_ends[3]; /* by descriptor; -1 where the command keeps ours */

    /* A stdout that the command writes itself, and that is a file, is read for hydra's messages. */
    int file;
    off_t file_offset;
    ucsd_scanner_t file_scanner;
} ucsd_streams_t;

/**
 * Call this before opening any file, which must not become a standard stream. The fillers cannot be
 * written, and the command does not inherit them.
 */
void ucsd_fill_closed_streams(void);

/** Whether our @a fd is still one of the streams that @a run has given its command. */
bool ucsd_is_relayed_by(pid_t run, int fd);

void ucsd_streams_open(ucsd_streams_t *streams, ucsd_watcher_t *watcher);

/** In the command's process, and in ours once that has been forked. */
void ucsd_streams_adopt(const ucsd_streams_t *streams);
void ucsd_streams_hand_over(ucsd_streams_t *streams);

/** As the functions of a relay, for all of them. */
ucsd_time_t ucsd_streams_prepare_poll(const ucsd_streams_t *streams,
                                      struct pollfd events[UCSD_STREAMS_POLL_COUNT]);
void ucsd_streams_pump(ucsd_streams_t *streams);
void ucsd_streams_drain(ucsd_streams_t *streams);

/** Journal the launchers' messages that have come to stdout, if that is a file. */
void ucsd_streams_read_file(ucsd_streams_t *streams);

/** Wait until all that has been read is written. False if @a wakeup_fd became readable first. */
bool ucsd_streams_flush(ucsd_streams_t *streams, int wakeup_fd);

/** Whether some process may still write, or something is still to be written. */
bool ucsd_streams_are_busy(const ucsd_streams_t *streams);

#endif
