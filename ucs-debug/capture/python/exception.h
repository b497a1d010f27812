/* The exceptions of a Python thread. */
#ifndef UCSD_CAPTURE_PYTHON_EXCEPTION_H
#define UCSD_CAPTURE_PYTHON_EXCEPTION_H

#include "capture/python/interpreter.h"

typedef struct {
    const char *text;   /* "KeyError: 'dt'"; NULL if there is no exception */
    uint64_t context;   /* the one that was being handled when it was raised, or 0 */
    ucsd_trace_t trace; /* from where it was raised to where it has got */
} ucsd_py_exception_t;

ucsd_py_exception_t ucsd_py_read_exception(const ucsd_python_t *python, uint64_t exception);

/** The one that is on its way out of the thread whose state is at @a state. */
ucsd_py_exception_t ucsd_py_raised_exception(const ucsd_python_t *python, uint64_t state);

/** The one for which that thread is in an `except` or `finally` block. */
ucsd_py_exception_t ucsd_py_handled_exception(const ucsd_python_t *python, uint64_t state);

#endif
