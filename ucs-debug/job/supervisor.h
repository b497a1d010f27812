/* Running the user's command as a child, as if we were not in between. */
#ifndef UCSD_JOB_SUPERVISOR_H
#define UCSD_JOB_SUPERVISOR_H

#include "job/investigator.h"

/** A command to run. */
typedef struct {
    const char *program; /* looked up in PATH unless it has a slash */
    char *const *argv;   /* the end of the arguments that main() got */
    const char *library;

    /** The caller started a launcher, not us; so whatever signal ends that must end us too. */
    bool stands_in;
} ucsd_supervised_t;

/**
 * Returns the command's exit status, 128 + N if signal N ended it, or 124 if we did. If SIGINT
 * ended it, that ends us too, since only then does a shell leave its loop or script.
 *
 * @param [in] run  Has its config, token, report_dir and spool; the rest is found out here.
 */
int ucsd_supervise(const ucsd_supervised_t *command, const ucsd_run_t *run);

/**
 * The same for a launcher that a script under `run` has started. Standing directly above it, we see
 * its output before any redirection does, and tell the journal of that `run`, which investigates.
 */
int ucsd_supervise_for(const ucsd_supervised_t *command, const ucsd_journal_t *journal,
                       const char *token);

#endif
