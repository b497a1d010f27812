/* The tasks of the reporter: the process that the library starts, and sends a request. */
#ifndef UCSD_COMMAND_REPORTER_H
#define UCSD_COMMAND_REPORTER_H

#include "debug/request.h"

/** Each returns the reporter's exit status. */
int ucsd_report_incident(const ucsd_request_t *request);
int ucsd_name_frames(const ucsd_request_t *request);
int ucsd_run_debugger(const ucsd_request_t *request);

#endif
