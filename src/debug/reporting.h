/* The steps that all incidents share. One thread takes them at a time, from begin to end. */
#ifndef UCSD_DEBUG_REPORTING_H
#define UCSD_DEBUG_REPORTING_H

#include "base/output.h"
#include "protocol/request.h"
#include "signal/spawn.h"

#include <ucontext.h>

/** It belongs to the thread that has begun, and is too large for a signal's stack. */
typedef struct {
    ucsd_request_t request;
    ucsd_output_t output;
    ucsd_spawn_stacks_t stacks;
    const char *handlers_deed; /* what the program did about the fault, if it caught that */
} ucsd_reporting_t;

extern ucsd_reporting_t ucsd_reporting;

/** Wait for the turn, and start a request. False if this thread is reporting already. */
bool ucsd_reporting_begin(ucsd_incident_kind_t kind, const ucontext_t *context);

/** Let the other threads run again, and give the turn back. */
void ucsd_reporting_end(void);

/** Stop the other threads, and add them to the request. */
void ucsd_reporting_add_threads(void);
void ucsd_reporting_gather_clues(void);
void ucsd_reporting_print_headline(void);

/** Give the reporter whatever it asks for. Returns its status, or why it has none. */
int ucsd_reporting_run_reporter(void);

/** By the reporter, or else as raw frames. */
void ucsd_reporting_print_stack(void);

#endif
