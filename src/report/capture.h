/* Filling a record with threads: walked while the process is held, and named once it runs again. */
#ifndef UCSD_REPORT_CAPTURE_H
#define UCSD_REPORT_CAPTURE_H

#include "report/resolver.h"

typedef struct {
    ucsd_record_t *record;
    ucsd_space_t *space;
    ucsd_vector_t stacks; /* one for each thread that was added; NULL where it has none */
} ucsd_capture_t;

ucsd_capture_t ucsd_capture_begin(ucsd_record_t *record, ucsd_space_t *space);

/** Add a thread and walk its stack. @a regs is NULL for one that could not be stopped. */
void ucsd_capture_thread(ucsd_capture_t *capture, pid_t tid, const ucsd_regs_t *regs);

/** The same for every thread that @a remote holds. */
void ucsd_capture_remote(ucsd_capture_t *capture, ucsd_remote_t *remote);

/** Resolve the stacks, unless @a resolver is NULL, and release the capture. */
void ucsd_capture_finish(ucsd_capture_t *capture, ucsd_resolver_t *resolver);

/** For a live process: add its paths and its threads' names. */
void ucsd_capture_describe(ucsd_record_t *record);

#endif
