/* What a rank that is outside MPI is doing, as the kernel tells it. */
#ifndef UCSD_CAPTURE_PROBES_MPI_ACTIVITY_H
#define UCSD_CAPTURE_PROBES_MPI_ACTIVITY_H

#include "model/record.h"

/**
 * Words that follow "Rank 2", as "is blocked in read() on /scratch/input"; or NULL. If it waits for
 * a thread, further lines have the places of its other threads, in the form of model/history.h.
 */
const char *ucsd_describe_activity(ucsd_record_t *record);

/** Whether it is in a join, a lock or a barrier. True also if that cannot be found out. */
bool ucsd_waits_for_a_thread(const ucsd_thread_record_t *thread);

#endif
