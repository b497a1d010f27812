/* Walking the Python frames of one thread. */
#ifndef UCSD_CAPTURE_PYTHON_STACK_H
#define UCSD_CAPTURE_PYTHON_STACK_H

#include "capture/python/code.h"

/** More frames than this are taken for a chain that loops. */
#define UCSD_PY_CALLS_MAX 200000

/**
 * Fill @a calls with the ucsd_py_call_t of the thread whose state is at @a state, innermost first.
 * It stays empty if the thread was stopped while it linked a frame. In 3.9 no call has an `sp`.
 */
void ucsd_py_walk(const ucsd_python_t *python, uint64_t state, ucsd_vector_t *calls);

#endif
