/* Cutting a stack where it enters MPI. Inside, two ranks that wait alike are never at one place. */
#ifndef UCSD_MODEL_FOLD_H
#define UCSD_MODEL_FOLD_H

#include "model/record.h"

/** In place. It works by modules, so before the frames have names; and again after. */
void ucsd_trace_fold(ucsd_trace_t *trace, ucsd_arena_t *arena);

/** "MPI_Send" if the stack ends inside that call, and not in a callback of the program's; or NULL.
 */
const char *ucsd_trace_mpi_call(const ucsd_trace_t *trace, ucsd_arena_t *arena);

#endif
