/* What a message of UCX, and the socket that it names, tell about a failed connection. */
#ifndef UCSD_UCX_ENDPOINT_H
#define UCSD_UCX_ENDPOINT_H

#include "protocol/request.h"

typedef struct {
    char error[UCSD_MESSAGE_SIZE];
    ucsd_endpoint_t endpoint;
} ucsd_failure_t;

/** Add what @a message says to what is known. Call it at once, while the socket is still open. */
void ucsd_failure_learn(ucsd_failure_t *failure, const char *message);

#endif
