/* From one of the interpreter's frames to one of ours. */
#ifndef UCSD_CAPTURE_PYTHON_CODE_H
#define UCSD_CAPTURE_PYTHON_CODE_H

#include "capture/python/interpreter.h"

/** One call of a Python function. */
typedef struct {
    uint64_t frame; /* the interpreter's */
    uint64_t code;
    int64_t position; /* in bytes from the first instruction; negative before that has run */
    uint64_t sp;      /* in the native frame that runs it, or 0 if that is not known */
} ucsd_py_call_t;

/**
 * Describe a vector of ucsd_py_call_t, innermost first, leaving out the middle of a deep stack.
 * The trace is empty if any of them makes no sense.
 */
ucsd_trace_t ucsd_py_describe_calls(const ucsd_python_t *python, const ucsd_vector_t *calls);

#endif
