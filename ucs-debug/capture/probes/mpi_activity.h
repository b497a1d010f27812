/* What a rank's threads are doing outside MPI, as the kernel tells it. */
#ifndef UCSD_CAPTURE_PROBES_MPI_ACTIVITY_H
#define UCSD_CAPTURE_PROBES_MPI_ACTIVITY_H

#include "model/record.h"

/** In the form of model/activity.h, or NULL if nothing is known. */
const char *ucsd_describe_activity(ucsd_record_t *record);

/** Whether it is in a join, a lock or a barrier. True also if that cannot be found out. */
bool ucsd_waits_for_a_thread(const ucsd_thread_record_t *thread);

#endif
