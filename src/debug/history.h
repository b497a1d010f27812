/* UCX's latest warnings and errors, kept for a report that may come. Neither call waits. */
#ifndef UCSD_DEBUG_HISTORY_H
#define UCSD_DEBUG_HISTORY_H

#include "protocol/request.h"

void ucsd_history_add(int level, const char *text);

/** Oldest first. Returns how many. */
size_t ucsd_history_copy(ucsd_ucx_message_t messages[UCSD_UCX_MESSAGES_MAX]);

#endif
