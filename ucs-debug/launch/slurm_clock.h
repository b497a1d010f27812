/* How long Slurm will let a job run. */
#ifndef UCSD_LAUNCH_SLURM_CLOCK_H
#define UCSD_LAUNCH_SLURM_CLOCK_H

#include "base/sys.h"
#include "util/memory.h"

typedef struct {
    ucsd_time_t left; /* negative past its end; UCSD_NEVER if it has no limit */
    char limit[32];   /* as Slurm writes it, such as "1-12:00:00" */
    bool has_timed_out;
} ucsd_slurm_clock_t;

/** Whether Slurm's commands have a configuration. Without one they ask DNS for a controller. */
bool ucsd_slurm_is_configured(void);

/** One request to the controller. False if that gives no answer on @a job within @a patience. */
bool ucsd_slurm_read_clock(const char *job, ucsd_time_t patience, ucsd_slurm_clock_t *clock);

#endif
