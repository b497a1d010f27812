/* Proving, as a plain user, that this node's kernel has killed a process for lack of memory. */
#ifndef UCSD_JOB_OUTSIDE_MEMORY_H
#define UCSD_JOB_OUTSIDE_MEMORY_H

#include "model/job.h"

/** For `run`, whose cgroup the ranks on its node share. All zeros has not looked yet. */
typedef struct {
    ucsd_arena_t arena; /* of the holdings */
    ucsd_list_t holdings;
    bool has_looked;
    uint64_t kills;
    ucsd_time_t killed_at; /* when their number was last seen to rise, or 0 */
} ucsd_memory_watch_t;

/** Read the counters again. Returns whether they have counted a kill since the last time. */
bool ucsd_memory_look(ucsd_memory_watch_t *watch);

/** Note what @a ranks, a list of ucsd_process_t, hold. An empty list changes nothing. */
void ucsd_memory_weigh(ucsd_memory_watch_t *watch, const ucsd_list_t *ranks);

/** If a kill has been counted @a since then, give this host in @a job its shortage. */
void ucsd_memory_add_watched(ucsd_memory_watch_t *watch, ucsd_time_t since, ucsd_job_t *job);

/**
 * The same for a collector, which has no earlier count to compare with. So it goes only by a cgroup
 * that a scheduler has made for the job of @a ranks, or for its own job if there are none.
 * Returns whether that has counted a kill.
 */
bool ucsd_memory_add_jobs_own(const ucsd_list_t *ranks, ucsd_job_t *job);

/** The same from the kernel's @a log, for when the cgroup of its own job has been removed. */
void ucsd_memory_add_logged(const char *log, ucsd_job_t *job);

#endif
