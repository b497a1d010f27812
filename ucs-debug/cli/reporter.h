/* The tasks of the reporter: the process that the library starts, and sends a request. */
#ifndef UCSD_CLI_REPORTER_H
#define UCSD_CLI_REPORTER_H

#include "model/record.h"
#include "protocol/marks.h"

/** Each returns the reporter's exit status. */
int ucsd_report_incident(const ucsd_request_t *request);
int ucsd_run_debugger(const ucsd_request_t *request);

/** Tell `run` that a report has ended; if it is of a rank that is about to die, hold that. */
void ucsd_tell_run(ucsd_record_t *record, const ucsd_request_t *request, ucsd_role_t role,
                   ucsd_output_t *output);

/** Keep a record for the collector that asked for it. */
void ucsd_offer_snapshot(ucsd_record_t *record);

#endif
