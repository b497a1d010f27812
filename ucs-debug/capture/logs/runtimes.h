/* The reports of Intel Fortran, Python's faulthandler, PETSc and PyTorch. Their frames have names.
 */
#ifndef UCSD_CAPTURE_LOGS_RUNTIMES_H
#define UCSD_CAPTURE_LOGS_RUNTIMES_H

#include "capture/logs/frames.h"

/** Fills in @a logged, and returns the line's kind. */
ucsd_logged_kind_t ucsd_read_runtime_line(const char *text, ucsd_arena_t *arena,
                                          ucsd_logged_t *logged);

#endif
