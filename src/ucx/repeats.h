/* Noticing an error that UCX logs over and over, while the rank gets nowhere. */
#ifndef UCSD_UCX_REPEATS_H
#define UCSD_UCX_REPEATS_H

#include "protocol/mpi_state.h"

typedef struct {
    uint64_t count;    /* if the time has come to report this one, how often it came; else 0 */
    bool is_redundant; /* it has been reported, and the log can do without it */
} ucsd_repeat_t;

/** Without this, nothing says whether the rank gets on, and no message is redundant. */
void ucsd_repeats_watch(const ucsd_mpi_state_t *state);

/** Count an error from this line of UCX. One that we know is reported before its effects. */
ucsd_repeat_t ucsd_repeats_count(const char *file, unsigned line, bool is_known);

#endif
