/* One of our own output streams, written so that a slow reader never makes us wait. */
#ifndef UCSD_JOB_SINK_H
#define UCSD_JOB_SINK_H

#include "base/compiler.h"

/** A growing buffer on the heap. All zeros is empty. */
typedef struct {
    char *data;
    size_t size;
} ucsd_bytes_t;

void ucsd_bytes_append(ucsd_bytes_t *bytes, const char *data, size_t size);
void ucsd_bytes_clear(ucsd_bytes_t *bytes);

typedef struct {
    int fd;
    bool may_block;  /* so it is asked first, and given little at a time */
    bool is_broken;  /* its reader has gone */
    bool has_failed; /* some output was lost, as on a full disk */
    ucsd_bytes_t queue;
    size_t written; /* of the queue */
} ucsd_sink_t;

void ucsd_sink_open(ucsd_sink_t *sink, int fd);

/** Write what the stream takes now, and queue the rest. */
void ucsd_sink_write(ucsd_sink_t *sink, const char *bytes, size_t size);

/** Write what the stream takes now of the queue. */
void ucsd_sink_pump(ucsd_sink_t *sink);

static inline size_t ucsd_sink_backlog(const ucsd_sink_t *sink)
{
    return sink->queue.size - sink->written;
}

/** Open a process's pipe or terminal anew, for writing without blocking. Else -1. */
int ucsd_reopen_stream(int pid, int fd);

/** Whether a process is waiting for whoever reads its output, such as a paused pager. */
bool ucsd_is_output_full(int pid);

#endif
