/*
 * Filling a record from a live process, a crashed one or a core. All three go through the same
 * phases: stop the threads, walk their stacks, probe, resume, name the frames.
 */
#ifndef UCSD_CAPTURE_CAPTURE_H
#define UCSD_CAPTURE_CAPTURE_H

#include "capture/probes/probes.h"
#include "model/resolver.h"

/** Start at the walk. @a space and @a mappings are NULL if memory cannot be read. */
ucsd_capture_t ucsd_capture_begin(ucsd_record_t *record, ucsd_space_t *space,
                                  const ucsd_vector_t *mappings, pid_t pid);

/** Add a thread and walk its stack. @a regs is NULL for one that could not be read. */
void ucsd_capture_thread(ucsd_capture_t *capture, pid_t tid, const ucsd_regs_t *regs);

/** Give the thread that was added last its vector registers, in which variables may be. */
void ucsd_capture_fp_regs(ucsd_capture_t *capture, const ucsd_kernel_fp_regs_t *fp_regs);

/** The same for every thread of @a remote, which the capture resumes when it is finished. */
void ucsd_capture_remote(ucsd_capture_t *capture, ucsd_remote_t *remote);

/** Go through the phases after the walk, all but UCSD_PROBE_LAST. */
void ucsd_capture_finish(ucsd_capture_t *capture, ucsd_resolver_t *resolver);

/**
 * Stop a process just long enough to fill in a new @a record, all but its identity.
 *
 * @param [out] remote_p  Owns the record's mappings; destroy it whatever the result.
 * @return What ucsd_remote_attach() does.
 */
ucs_status_t ucsd_capture_process(ucsd_record_t *record, pid_t pid, ucsd_resolver_t *resolver,
                                  ucsd_remote_t **remote_p);

#endif
