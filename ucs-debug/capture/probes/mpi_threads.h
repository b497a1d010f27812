/* What each thread waits for, from a copy of the MPI layer's state. Only mpi_state.c needs this. */
#ifndef UCSD_CAPTURE_PROBES_MPI_THREADS_H
#define UCSD_CAPTURE_PROBES_MPI_THREADS_H

#include "model/waits.h"
#include "unwind/space.h"

typedef struct {
    ucsd_space_t *space;
    ucsd_arena_t *arena;
    ucsd_mpi_state_t *state;
    ucsd_mpi_view_t *view;
} ucsd_mpi_reader_t;

/** NULL if it is not known, or if it was made after @a serial and so has taken over the handle. */
const ucsd_mpi_comm_t *ucsd_mpi_read_comm(const ucsd_mpi_reader_t *reader, uint64_t handle,
                                          uint64_t serial);

/** False if @a comm is NULL or no window. */
bool ucsd_mpi_read_window(const ucsd_mpi_reader_t *reader, const ucsd_mpi_comm_t *comm,
                          ucsd_mpi_window_t *window);

/** Of a peer on @a comm, which may be NULL; or UCSD_WILDCARD, or UCSD_NO_PEER. */
int ucsd_mpi_world_rank(const ucsd_mpi_reader_t *reader, const ucsd_mpi_comm_t *comm, int rank);

bool ucsd_mpi_is_poll(unsigned call);

static inline const ucsd_mpi_entry_t *ucsd_mpi_current_entry(const ucsd_mpi_thread_t *thread)
{
    return &thread->ring[thread->completed % UCSD_MPI_RING];
}

ucsd_mpi_thread_view_t *ucsd_mpi_read_thread(const ucsd_mpi_reader_t *reader,
                                             const ucsd_mpi_thread_t *thread);

#endif
