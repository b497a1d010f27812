/* What the threads of a rank are doing outside MPI. It travels as one text in ucsd_progress_t. */
#ifndef UCSD_MODEL_ACTIVITY_H
#define UCSD_MODEL_ACTIVITY_H

#include "model/job.h"
#include "model/quote.h"

/* The words that a verdict acts on, or adds to from an earlier sample or from the names in a stack.
 */
#define UCSD_COMPUTING               "computing"
#define UCSD_WAITING_FOR_THREAD      "waiting for a lock or for another thread"
#define UCSD_WAITING_FOR_MUTEX       "waiting for a mutex"
#define UCSD_WAITING_FOR_OPENMP_LOCK "waiting for an OpenMP lock"

/** Threads that do the same thing in the same place. */
typedef struct {
    const char *words;   /* that follow "is", or "" */
    ucsd_trace_t frames; /* a few, which have modules and offsets but no names */
    long count;
    pid_t holder; /* its number, if it holds a lock that another waits for; else 0 */
} ucsd_thread_activity_t;

typedef struct {
    const char *words;    /* of the first thread, as "blocked in read() on /scratch/input"; or "" */
    ucsd_list_t threads;  /* ucsd_thread_activity_t: those that the first may be waiting for */
    ucsd_quote_t printed; /* the end of the rank's output, if it is worded as an error */
} ucsd_activity_report_t;

const char *ucsd_activity_format(const ucsd_activity_report_t *activity, ucsd_arena_t *arena);

/** @a text may be NULL. */
ucsd_activity_report_t ucsd_activity_parse(const char *text, ucsd_arena_t *arena);

/** Whether one of the threads that @a text describes is. */
bool ucsd_activity_is_computing(const char *text);

/** Keep where the ranks that were outside MPI in an @a earlier sample were, in earlier_groups. */
void ucsd_job_keep_earlier_stacks(ucsd_job_t *job, const ucsd_job_t *earlier);

#endif
