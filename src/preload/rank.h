/* What is watched only in a process that uses MPI, so that other programs pay nothing for it. */
#ifndef UCSD_PRELOAD_RANK_H
#define UCSD_PRELOAD_RANK_H

#include "protocol/mpi_state.h"

/** MPI is about to be started. In exits.c; it calls the last two below. */
void ucsd_watch_rank(const ucsd_mpi_state_t *state);

/** In before_init.c: at the start of a process, keep its words if it is going to be a rank. */
void ucsd_watch_before_init(void);

/** Whether such a process has not started MPI. Not for its forks; safe in a signal handler. */
bool ucsd_is_rank_before_init(void);

/** In writes.c: see what stdio writes, which does not go through the exported write(). */
void ucsd_watch_stdio(void);

/** In mishaps.c: see the executable's large allocations and the C++ exceptions that it throws. */
void ucsd_watch_mishaps(void);

#endif
