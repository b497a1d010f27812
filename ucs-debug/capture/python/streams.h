/* Text that Python has been given to print, and has not written yet. */
#ifndef UCSD_CAPTURE_PYTHON_STREAMS_H
#define UCSD_CAPTURE_PYTHON_STREAMS_H

#include "capture/probes/probes.h"

/**
 * Append what is in the buffers of sys.stdout and sys.stderr to the tails of @a clues, as if it had
 * just been written. It does nothing in a process without Python.
 */
void ucsd_python_add_unflushed(const ucsd_capture_t *capture, ucsd_clues_t *clues);

#endif
