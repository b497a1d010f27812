/* Waiting for a debugger. */
#ifndef UCSD_DEBUG_FREEZE_H
#define UCSD_DEBUG_FREEZE_H

#include "protocol/request.h"

/** Whether someone at a terminal can press Enter. */
bool ucsd_freeze_has_terminal(void);

/** Whether the user's debugger could not attach. If so, this says why. */
bool ucsd_freeze_is_futile(ucsd_output_t *output, const ucsd_request_t *request);

/** Say how to attach. */
void ucsd_freeze_announce(ucsd_output_t *output, const ucsd_request_t *request);

/** Sleep until the time is up or SIGINT or SIGTERM comes. Returns true if Enter came first. */
bool ucsd_freeze_wait(ucsd_time_t deadline, bool watches_terminal);

#endif
