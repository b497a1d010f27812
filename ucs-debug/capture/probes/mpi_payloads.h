/* A rank's payloads, from a copy of the MPI layer's state. Only mpi_state.c needs this. */
#ifndef UCSD_CAPTURE_PROBES_MPI_PAYLOADS_H
#define UCSD_CAPTURE_PROBES_MPI_PAYLOADS_H

#include "capture/probes/mpi_threads.h"
#include "model/payloads.h"

/** Add to @a payloads what this rank sends to the query's receiver; and its rooms, if it is that.
 */
void ucsd_mpi_add_payloads(const ucsd_mpi_reader_t *reader, ucsd_payload_query_t query,
                           ucsd_list_t *payloads);

#endif
