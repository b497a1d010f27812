/* The stack of an OpenMP worker starts in the run-time. Another thread knows how it came there. */
#ifndef UCSD_MODEL_OPENMP_H
#define UCSD_MODEL_OPENMP_H

#include "model/record.h"

/**
 * If the first thread is a worker, put the path to its parallel region in place of the frames that
 * started the thread, and note that. Its stack pointers are then those of two stacks, so this comes
 * after the search for a cause.
 */
void ucsd_record_join_parallel_region(ucsd_record_t *record);

#endif
