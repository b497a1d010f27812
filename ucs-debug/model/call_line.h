/*
 * gfortran gives no line to a call through a generic interface whose arguments are all plain
 * variables, such as `call MPI_Wait(request, status, ierr)` under Open MPI's `use mpi`. The line
 * table then has a line of the procedure or the block that holds it, most often the first.
 */
#ifndef UCSD_MODEL_CALL_LINE_H
#define UCSD_MODEL_CALL_LINE_H

#include "model/record.h"
#include "symbols/binary.h"

/** A quick test of whether frame @a index may have such a line. */
bool ucsd_may_lack_call_line(const ucsd_trace_t *trace, size_t index);

/** For such a frame, its line: the only statement that can be its call, or 0 if there are more. */
unsigned ucsd_find_call_line(const ucsd_trace_t *trace, size_t index, ucsd_binary_t *binary);

#endif
