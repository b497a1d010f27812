/* Making a job of the backtraces in a log. */
#ifndef UCSD_ANALYZE_FROM_LOG_H
#define UCSD_ANALYZE_FROM_LOG_H

#include "analyze/log_words.h"
#include "capture/logs/symbolizer.h"
#include "model/job.h"

typedef struct {
    ucsd_job_t *job;
    ucsd_table_t streams; /* the trace that each is in the middle of */
    ucsd_table_t by_tid;  /* UCX heads a trace with a thread's number alone */
    ucsd_table_t ranks;   /* that the launcher gives for a host and a pid */
    ucsd_table_t stacks;  /* each distinct one, once */
    ucsd_log_words_t words;
    ucsd_list_t open, finished;
    size_t mixed_count, excess_count;
    bool has_lost_frame; /* a torn one that could be of several traces */
    int untagged_open;   /* traces that have started, and whose lines cannot be told apart */
} ucsd_log_merger_t;

void ucsd_log_merger_add(ucsd_log_merger_t *merger, const ucsd_log_line_t *line);

/** What the launcher has said of a rank, in a message that ends with @a line. */
void ucsd_log_merger_add_ending(ucsd_log_merger_t *merger, const ucsd_ending_t *ending,
                                const char *line);

/** Add the traces to the job. */
void ucsd_log_merger_finish(ucsd_log_merger_t *merger);

#endif
