/*
 * A lost connection whose report is put off. If UCX or the MPI ends the process over it meanwhile,
 * that incident takes it over, and the rank reports once.
 */
#ifndef UCSD_DEBUG_LOST_PEER_H
#define UCSD_DEBUG_LOST_PEER_H

#include "protocol/request.h"

typedef struct {
    char error[UCSD_MESSAGE_SIZE];
    ucsd_endpoint_t endpoint;
} ucsd_failure_t;

/** Note what the RDMA ports have counted so far. Not safe in a signal handler, unlike the rest. */
void ucsd_lost_peer_prepare(void);

/** Only the first is kept. */
void ucsd_lost_peer_keep(const ucsd_failure_t *failure);

/** Remove the one that is kept, if there is one. */
bool ucsd_lost_peer_take(ucsd_failure_t *failure_p);

/** Make @a request tell of @a failure. */
void ucsd_lost_peer_describe(ucsd_request_t *request, const ucsd_failure_t *failure);

/** The same if its incident is a failed completion, or how the failure that is kept has ended. */
void ucsd_lost_peer_take_over(ucsd_request_t *request);

#endif
