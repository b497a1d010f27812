/* When to read a job that is about to reach its time limit. */
#ifndef UCSD_JOB_OUTSIDE_TIME_H
#define UCSD_JOB_OUTSIDE_TIME_H

#include "launch/slurm_clock.h"

/** All zeros, with a job, is one whose end is not known yet. */
typedef struct {
    const char *job;
    ucsd_slurm_clock_t clock; /* as it was read last */
    ucsd_time_t first_asked_at;
    ucsd_time_t ask_at;
    ucsd_time_t ends_at; /* or 0 */
} ucsd_countdown_t;

typedef enum {
    UCSD_PHASE_EARLY,
    UCSD_PHASE_FIRST_READING,
    UCSD_PHASE_SECOND_READING,
    UCSD_PHASE_OVER /* Slurm starts no more steps, and ends the job when it next looks */
} ucsd_phase_t;

/** It asks the controller when that is due: seldom, but always before a reading. */
ucsd_phase_t ucsd_countdown_advance(ucsd_countdown_t *countdown);

/** For a job that has been signalled: whether that was for its time limit. */
bool ucsd_countdown_has_run_out(ucsd_countdown_t *countdown);

#endif
