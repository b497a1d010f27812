/* Telling our reports from the job's own output, line by line, and showing each kind once. */
#ifndef UCSD_JOB_WATCHER_H
#define UCSD_JOB_WATCHER_H

#include "job/journal.h"
#include "job/sink.h"
#include "launch/endings.h"

typedef struct {
    ucsd_journal_t *journal;
    const char *token;
    ucsd_ending_reader_t endings;
    ucsd_arena_t arena;
    ucsd_table_t by_prefix;
    ucsd_list_t reports;
    size_t open_count;
    ucsd_time_t next_check;
    bool has_met_other_release;

    /* Of the latest burst of failures. */
    ucsd_time_t burst_until;
    const void *leader; /* its first report, which passes as it comes */
    ucsd_table_t signatures;
    uint64_t first_headline;
    size_t shown_count;
    bool has_fatal;

    size_t fatal_count, effect_count; /* the second counts those that were left out */
    const char *first_fatal;          /* "[n3:4121 rank 4]" */

    /** Lines to show, such as reports that were kept back. The caller empties it. */
    ucsd_bytes_t released;
} ucsd_watcher_t;

void ucsd_watcher_init(ucsd_watcher_t *watcher, const char *token, ucsd_journal_t *journal);
void ucsd_watcher_release(ucsd_watcher_t *watcher);

/** False if filtering would leave all of these lines as they are. */
bool ucsd_watcher_may_edit(const ucsd_watcher_t *watcher, const char *lines, size_t size);

/** Edit a line, or the start of one, in place, and return its new length. */
size_t ucsd_watcher_filter(ucsd_watcher_t *watcher, char *line, size_t length);

/** Release the reports that have stalled; at the job's end, all. Call it by watcher->next_check. */
void ucsd_watcher_check(ucsd_watcher_t *watcher, bool has_job_ended);

/** Where there was more than one report and no verdict, say on stderr which to read. */
void ucsd_watcher_conclude(const ucsd_watcher_t *watcher);

#endif
