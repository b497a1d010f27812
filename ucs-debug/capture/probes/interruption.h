/* What a verdict on an interrupted job needs to know of a live rank, besides its stacks. */
#ifndef UCSD_CAPTURE_PROBES_INTERRUPTION_H
#define UCSD_CAPTURE_PROBES_INTERRUPTION_H

#include "capture/probes/probes.h"

/** How long a rank on this node has completed no MPI call; UCSD_NEVER if it has no watchdog. */
ucsd_time_t ucsd_read_idle_time(pid_t pid);

/** Adds that, and who has sent the signal, to the record of an interrupted rank. */
ucsd_probe_t ucsd_probe_interruption;

#endif
