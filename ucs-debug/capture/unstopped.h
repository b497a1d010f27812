/* Reading what a rank waits for while it runs on. */
#ifndef UCSD_CAPTURE_UNSTOPPED_H
#define UCSD_CAPTURE_UNSTOPPED_H

#include "model/payloads.h"
#include "model/resolver.h"

/**
 * Fill in the MPI state of a new @a record, but no stack. A rank that is getting on may be caught
 * between two states, so only what a second reading finds unchanged is true.
 *
 * @return False if it has no MPI layer, or its memory cannot be read.
 */
bool ucsd_capture_unstopped(ucsd_record_t *record, pid_t pid, ucsd_resolver_t *resolver);

/** Add the ucsd_payload_t of @a pid to @a payloads. */
void ucsd_capture_payloads(pid_t pid, ucsd_payload_query_t query, ucsd_arena_t *arena,
                           ucsd_list_t *payloads);

#endif
