/* What the investigator keeps in order to tell when a launch is hung. */
#ifndef UCSD_JOB_HANG_H
#define UCSD_JOB_HANG_H

#include "model/job.h"

/** How long a state has lasted, and how long it must last to be worth a look at all ranks. */
typedef struct {
    ucsd_time_t since; /* 0 while the ranks are not in that state */
    ucsd_time_t patience;
} ucsd_stillness_t;

/** For deadlock.c. */
typedef struct {
    ucsd_arena_t arena; /* holds the pulses */
    ucsd_list_t pulses; /* the latest */
    ucsd_time_t pulsed_at, pulse_at;
    ucsd_stillness_t held_up, quiet;
    bool has_ranks_here;
    bool is_follow_up;    /* the next pulse, on another node, comes early */
    ucsd_time_t idle_gap; /* between pulses on another node that find no MPI */

    uint64_t progress;       /* a hash of all ranks' at the latest look */
    ucsd_time_t progress_at; /* when a look first found that */

    ucsd_time_t confirm_at; /* when to look again at a suspected deadlock, or 0 */
    uint64_t suspected;     /* a hash of its ranks and their progress */
    uint64_t refuted;       /* the same for one that the ranks' stacks did not bear out */
} ucsd_deadlock_watch_t;

/** If no rank of @a job has completed a call since an earlier look, give them that idle time. */
void ucsd_deadlock_watch_add_idle_times(const ucsd_deadlock_watch_t *watch, ucsd_job_t *job);

typedef struct {
    ucsd_time_t timeout;  /* 0 for none */
    bool finds_deadlocks; /* without a time-out */
    bool aborts;
    ucsd_time_t probe_at;
    ucsd_time_t stretched_until;          /* the time-out, for a rank that computes */
    ucsd_time_t exit_seen_at, recheck_at; /* for a launch that outlives a failing exit */
    bool has_told_watchdogs;              /* all of them know that we are watching */
    bool has_read_launcher;               /* for a time-out in its arguments or environment */
    pid_t local_rank;                     /* one on this node that is watched, or 0 */
    bool has_warned;
    bool is_hung;
    bool was_ended; /* by us */
    ucsd_deadlock_watch_t deadlock;
} ucsd_hang_watch_t;

#endif
