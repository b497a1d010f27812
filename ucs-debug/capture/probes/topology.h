/* Where on its node a process runs, by hwloc, which honours HWLOC_XMLFILE and HWLOC_SYNTHETIC. */
#ifndef UCSD_CAPTURE_PROBES_TOPOLOGY_H
#define UCSD_CAPTURE_PROBES_TOPOLOGY_H

#include "model/binding.h"

/** "Bound to core 2 of package 0, NUMA node 0; nearest network device mlx5_0" */
const char *ucsd_binding_describe(ucsd_binding_t *binding, ucsd_arena_t *arena);

#endif
