/* Reading the MPI layer's state out of a process or a core file. */
#ifndef UCSD_CAPTURE_PROBES_MPI_STATE_H
#define UCSD_CAPTURE_PROBES_MPI_STATE_H

#include "model/payloads.h"
#include "model/waits.h"
#include "remote/mappings.h"

/** NULL if the process has no MPI layer. The state need not be consistent. */
ucsd_mpi_view_t *ucsd_mpi_view_read(ucsd_space_t *space, const ucsd_vector_t *mappings,
                                    ucsd_arena_t *arena);

/** Add the process's ucsd_payload_t to @a payloads. */
void ucsd_mpi_read_payloads(ucsd_space_t *space, const ucsd_vector_t *mappings,
                            ucsd_payload_query_t query, ucsd_arena_t *arena, ucsd_list_t *payloads);

#endif
