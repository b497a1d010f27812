/*
 * The process that looks after a job, and into its failures. `run` forks it, so that nothing that
 * goes wrong or takes long in it can stall the job's output or end the job.
 */
#ifndef UCSD_JOB_INVESTIGATOR_H
#define UCSD_JOB_INVESTIGATOR_H

#include "job/journal.h"

/** What the investigator is told of the `run` that it works for. */
typedef struct {
    const ucsd_config_t *config;
    char *const *argv; /* of the command */
    double started;    /* in seconds since 1970 */
    const char *token;
    const char *report_dir; /* the given one or the default, which may not exist */
    const char *spool;
    const ucsd_journal_t *journal;
    int wakeup_fd; /* readable when the journal has grown */
    pid_t pid;
    pid_t command;
} ucsd_run_t;

/* The bits of its exit status. The lowest is left to failures. */
enum {
    UCSD_OUTCOME_REPORTED = 1 << 1,
    UCSD_OUTCOME_ABORTED = 1 << 2
};

/** Returns when the journal has the command's exit. */
int ucsd_investigate(const ucsd_run_t *run);

#endif
