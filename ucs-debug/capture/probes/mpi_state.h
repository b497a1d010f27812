/* Reading the MPI layer's state out of a process or a core file. */
#ifndef UCSD_CAPTURE_PROBES_MPI_STATE_H
#define UCSD_CAPTURE_PROBES_MPI_STATE_H

#include "model/waits.h"
#include "remote/mappings.h"
#include "util/list.h"

typedef struct {
    pid_t tid;
    ucsd_wait_t *wait;  /* NULL outside MPI */
    ucsd_list_t recent; /* its latest completed calls in words, oldest first */
} ucsd_mpi_thread_view_t;

typedef struct {
    ucsd_list_t threads;     /* ucsd_mpi_thread_view_t: those that have called MPI */
    ucsd_list_t memberships; /* ucsd_membership_t */
    ucsd_progress_t progress;
    int world_size; /* 0 before MPI_Init has returned */
    bool has_concurrent_threads;
} ucsd_mpi_view_t;

/** NULL if the process has no MPI layer of this version. The state need not be consistent. */
ucsd_mpi_view_t *ucsd_mpi_view_read(ucsd_space_t *space, const ucsd_vector_t *mappings,
                                    ucsd_arena_t *arena);

#endif
