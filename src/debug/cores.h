/* UCS_CORE_RANKS: whether a rank that crashes may write a core. Safe in a signal handler. */
#ifndef UCSD_DEBUG_CORES_H
#define UCSD_DEBUG_CORES_H

#include "protocol/request.h"

/** Before the report: set request->writes_core. This overwrites request->stack. */
void ucsd_core_decide(ucsd_request_t *request);

/** After it, and after any debugger: carry that out. */
void ucsd_core_enforce(const ucsd_request_t *request);

#endif
