/* A thread that notices when its rank is stuck in MPI, and shows that to `run` or acts alone. */
#ifndef UCSD_MPI_WATCHDOG_H
#define UCSD_MPI_WATCHDOG_H

#include "protocol/asks.h"
#include "protocol/mpi_state.h"

/** Does nothing unless UCS_HANG_TIMEOUT is a duration. The thread ends after MPI_Finalize. */
void ucsd_watchdog_start(const ucsd_mpi_state_t *state);

/** For a signal handler: `run` has looked at this rank, so it knows of the time-out. */
void ucsd_watchdog_answer(ucsd_ask_t answer);

#endif
