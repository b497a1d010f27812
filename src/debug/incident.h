/* What happens from the moment that something goes wrong. All of it is safe in a signal handler. */
#ifndef UCSD_DEBUG_INCIDENT_H
#define UCSD_DEBUG_INCIDENT_H

#include "debug/request.h"

/** The caller must end the process afterwards: the turn is kept, and other threads stay parked. */
void ucsd_incident_fatal_signal(const siginfo_t *info, ucontext_t *context);

void ucsd_incident_error(const char *message, const ucontext_t *context);
void ucsd_incident_network(const char *error, const ucsd_endpoint_t *endpoint,
                           const ucontext_t *context);
void ucsd_incident_dump(const siginfo_t *info, ucontext_t *context);

#endif
