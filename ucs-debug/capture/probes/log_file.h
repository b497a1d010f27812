/* Many programs write their last error to a log of their own, and nothing to stdout or stderr. */
#ifndef UCSD_CAPTURE_PROBES_LOG_FILE_H
#define UCSD_CAPTURE_PROBES_LOG_FILE_H

#include "base/sys.h"
#include "model/quote.h"

/**
 * Look in the files that @a pid has open for writing and that have changed within @a age_max. If
 * one ends with an error, put that in @a quote_p; otherwise leave it alone.
 */
void ucsd_find_logged_error(pid_t pid, ucsd_time_t age_max, ucsd_quote_t *quote_p,
                            ucsd_arena_t *arena);

#endif
