/* Reading the collectives that the MPI layer has kept for a communicator. */
#ifndef UCSD_CAPTURE_PROBES_MPI_HISTORY_H
#define UCSD_CAPTURE_PROBES_MPI_HISTORY_H

#include "model/waits.h"
#include "unwind/space.h"

/** Set the origin of @a membership, and if @a wants_calls its history too. */
void ucsd_mpi_history_read(ucsd_space_t *space, const ucsd_mpi_state_t *state,
                           const ucsd_mpi_comm_t *comm, bool wants_calls, ucsd_arena_t *arena,
                           ucsd_membership_t *membership);

#endif
