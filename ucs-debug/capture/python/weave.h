/* Making one stack of a thread's native frames and its Python frames. */
#ifndef UCSD_CAPTURE_PYTHON_WEAVE_H
#define UCSD_CAPTURE_PYTHON_WEAVE_H

#include "capture/python/interpreter.h"

/** Whether @a address lies in the mapping of the stack that @a native was walked on. */
bool ucsd_py_is_on_stack(const ucsd_record_t *record, const ucsd_trace_t *native, uint64_t address);

/** Give the frames of 3.9 their `sp`. False if @a native does not run Python code at all. */
bool ucsd_py_place_by_evaluator(const ucsd_python_t *python, const ucsd_trace_t *native,
                                const ucsd_trace_t *scripted);

/**
 * Put @a scripted in place of the interpreter's frames in @a native.
 *
 * @param [in] has_crashed  Keep the interpreter's frame in which that happened, if there is one.
 */
ucsd_trace_t ucsd_py_weave(const ucsd_python_t *python, ucsd_record_t *record,
                           const ucsd_trace_t *native, const ucsd_trace_t *scripted,
                           bool has_crashed);

#endif
