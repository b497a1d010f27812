/* Where on its node a process runs. */
#ifndef UCSD_MODEL_BINDING_H
#define UCSD_MODEL_BINDING_H

#include "util/rank_set.h"

/** The sets are ranges of hwloc's logical numbers, as launchers print them. */
typedef struct {
    ucsd_rank_set_t cores, packages, numa_nodes;
    const char *device; /* the nearest network device, or NULL */
    bool is_bound;      /* to less than the whole node */
} ucsd_binding_t;

#endif
