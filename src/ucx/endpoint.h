/* What a message of UCX, and the socket that it names, tell about a failed connection. */
#ifndef UCSD_UCX_ENDPOINT_H
#define UCSD_UCX_ENDPOINT_H

#include "debug/lost_peer.h"

/** Add what @a message says to what is known. Call it at once, while the socket is still open. */
void ucsd_failure_learn(ucsd_failure_t *failure, const char *message);

/** The same for a failed transfer, whose words replace those of the error that was known. */
void ucsd_failure_learn_completion(ucsd_failure_t *failure, const char *message);

#endif
