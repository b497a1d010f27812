/* The capture of a process that has started the reporter, and waits for it. */
#ifndef UCSD_CAPTURE_INCIDENT_H
#define UCSD_CAPTURE_INCIDENT_H

#include "capture/capture.h"
#include "remote/process_space.h"

/**
 * Fill in a new @a record, which then points into @a request.
 *
 * @param [in]  process  NULL if its memory cannot be read.
 * @param [out] capture  For running the probes of UCSD_PROBE_LAST, once the report is safe.
 * @return UCSD_REPORTER_DONE, or what the library must add to its request.
 */
int ucsd_capture_incident(ucsd_record_t *record, const ucsd_request_t *request,
                          ucsd_process_space_t *process, ucsd_resolver_t *resolver,
                          ucsd_capture_t *capture);

#endif
