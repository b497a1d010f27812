/* Filling a record with threads: walked while the process is held, and named once it runs again. */
#ifndef UCSD_CAPTURE_CAPTURE_H
#define UCSD_CAPTURE_CAPTURE_H

#include "symbols/resolver.h"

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

/** Read the MPI layer's state, if there is one. The process should still be held. */
void ucsd_capture_mpi(ucsd_capture_t *capture, const ucsd_vector_t *mappings);

/** List every module that is loaded, so that ranks can be compared. */
void ucsd_capture_modules(ucsd_capture_t *capture, const ucsd_vector_t *mappings);

/** Resolve the stacks, unless @a resolver is NULL, and release the capture. */
void ucsd_capture_finish(ucsd_capture_t *capture, ucsd_resolver_t *resolver);

/** For a live process: add its paths and its threads' names. */
void ucsd_capture_describe(ucsd_record_t *record);

/**
 * Stop a process just long enough to fill in a new @a record, all but its identity.
 *
 * @param [out] remote_p  Owns the record's mappings; destroy it whatever the result.
 * @return What ucsd_remote_attach() does.
 */
ucs_status_t ucsd_capture_process(ucsd_record_t *record, pid_t pid, ucsd_resolver_t *resolver,
                                  ucsd_remote_t **remote_p);

#endif
