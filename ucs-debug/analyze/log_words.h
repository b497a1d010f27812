/* What a log says of its job apart from backtraces: the launcher's words, and NCCL's time-outs. */
#ifndef UCSD_ANALYZE_LOG_WORDS_H
#define UCSD_ANALYZE_LOG_WORDS_H

#include "model/job.h"

/** All zeros to begin with. It lives in the job's memory. */
typedef struct {
    ucsd_ending_t first;   /* that the launcher tells of ... */
    ucsd_rank_set_t ended; /* ... and all that ended alike before it ended the rest */
    ucsd_rank_set_t ended_later;
    ucsd_table_t hosts;   /* by rank */
    ucsd_list_t timeouts; /* ucsd_note_t: a collective, and the ranks that gave up waiting in it */
    bool is_time_limit;
} ucsd_log_words_t;

/** @a line is the last of the launcher's message, which may list more ranks than @a ending has. */
void ucsd_log_words_add_ending(ucsd_log_words_t *words, ucsd_job_t *job,
                               const ucsd_ending_t *ending, const char *line);
void ucsd_log_words_add_timeout(ucsd_log_words_t *words, ucsd_job_t *job, int rank,
                                const char *collective);

/** Where the launcher has placed @a rank, or NULL. */
const char *ucsd_log_words_host(const ucsd_log_words_t *words, int rank);

/** For a job in which no trace shows a failure: record the verdict that the words allow, if any. */
void ucsd_log_words_judge(ucsd_log_words_t *words, ucsd_job_t *job);

#endif
