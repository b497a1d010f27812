/*
 * The process that looks into a failure. `run` forks it at the first sign of one, so that nothing
 * that goes wrong or takes long in it can stall the job's output or end the job.
 */
#ifndef UCSD_JOB_INVESTIGATOR_H
#define UCSD_JOB_INVESTIGATOR_H

#include "job/journal.h"

typedef struct {
    const ucsd_config_t *config;
    const char *token;
    const ucsd_journal_t *journal;
    int doorbell; /* readable when the journal has grown */
    pid_t run;
    pid_t command;
} ucsd_brief_t;

/* The bits of its exit status. The lowest is left to failures. */
enum {
    UCSD_OUTCOME_REPORTED = 1 << 1,
    UCSD_OUTCOME_ABORTED = 1 << 2
};

/** Returns when the journal has the command's exit. */
int ucsd_investigate(const ucsd_brief_t *brief);

#endif
