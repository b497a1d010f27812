/* Where on its node a process runs, by hwloc, which honours HWLOC_XMLFILE and HWLOC_SYNTHETIC. */
#ifndef UCSD_CAPTURE_PROBES_TOPOLOGY_H
#define UCSD_CAPTURE_PROBES_TOPOLOGY_H

#include "util/rank_set.h"

#include <sys/types.h>

/** The sets are ranges of hwloc's logical numbers, as launchers print them. */
typedef struct {
    ucsd_rank_set_t cores, packages, numa_nodes;
    const char *device; /* the nearest network device, or NULL */
    bool is_bound;      /* to less than the whole node */
} ucsd_binding_t;

/** NULL if that cannot be told. The topology is loaded at the first call, and kept. */
ucsd_binding_t *ucsd_binding_of(pid_t pid, ucsd_arena_t *arena);

/** Whether it may run on every CPU here; then its binding is no news. This needs no topology. */
bool ucsd_is_unbound(pid_t pid);

/** "Bound to core 2 of package 0, NUMA node 0; nearest network device mlx5_0" */
const char *ucsd_binding_describe(ucsd_binding_t *binding, ucsd_arena_t *arena);

#endif
