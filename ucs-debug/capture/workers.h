/* What stands in for the MPI layer in a worker of torchrun. None of it stops the process. */
#ifndef UCSD_CAPTURE_WORKERS_H
#define UCSD_CAPTURE_WORKERS_H

#include "base/sys.h"
#include "capture/processes.h"

/** When it was started, in seconds since 1970; or 0 if it is no worker. */
double ucsd_worker_start(pid_t pid);

/**
 * How long it has exchanged no data with other ranks, as the kernel knows of its TCP connections.
 * UCSD_NEVER if it is no worker, has no connections, or uses a GPU and so may have other ways.
 */
ucsd_time_t ucsd_worker_idle(const ucsd_process_t *process);

#endif
