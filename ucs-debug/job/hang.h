/* What the investigator keeps in order to tell when a launch is hung. */
#ifndef UCSD_JOB_HANG_H
#define UCSD_JOB_HANG_H

#include "base/sys.h"

typedef struct {
    ucsd_time_t timeout; /* 0 if it is not */
    bool aborts;
    ucsd_time_t probe_at;
    ucsd_time_t exit_seen_at, recheck_at; /* for a launch that outlives a failing exit */
    bool has_told_watchdogs;              /* all of them know that we are watching */
    bool has_read_launcher;               /* for a time-out in its arguments or environment */
    pid_t local_rank;                     /* one on this node that has a watchdog, or 0 */
    bool has_warned;
    bool is_hung;
} ucsd_hang_watch_t;

#endif
