/* Telling our reports from the job's own output, line by line. */
#ifndef UCSD_JOB_WATCHER_H
#define UCSD_JOB_WATCHER_H

#include "base/launch.h"
#include "base/sys.h"
#include "base/vector.h"

#define UCSD_PREFIX_SIZE 128

typedef struct {
    char mark[sizeof(UCSD_MARK_START) + UCSD_TOKEN_LENGTH + 1];
    size_t fatal_count;
    char first_fatal[UCSD_PREFIX_SIZE]; /* "[n3:4121 rank 4]" */
    ucsd_vector_t muted;                /* the prefixes of the reports that are being left out */
    size_t muted_count;
    ucsd_time_t mutes_until;
} ucsd_watcher_t;

void ucsd_watcher_init(ucsd_watcher_t *watcher, const char *token);
void ucsd_watcher_release(ucsd_watcher_t *watcher);

/** Edit a line, or the start of one, in place, and return its new length. */
size_t ucsd_watcher_filter(ucsd_watcher_t *watcher, char *line, size_t length);

/** Where there was more than one report, say on stderr which to read. */
void ucsd_watcher_conclude(const ucsd_watcher_t *watcher);

#endif
