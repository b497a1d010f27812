/* Where on its node a process runs, by hwloc, which honours HWLOC_XMLFILE and HWLOC_SYNTHETIC. */
#include "base/tasks.h"
#include "base/text.h"
#include "capture/probes/probes.h"
#include "remote/os.h"

#include <hwloc.h>
#include <limits.h>
#include <stdlib.h>

/* Only what is printed is discovered: caches, the PCI bus and the GPUs' plugins take far longer. */
static hwloc_topology_t load(void)
{
    hwloc_topology_t topology;

    setenv("HWLOC_PLUGINS_PATH", "/nonexistent", 0);
    setenv("HWLOC_HIDE_ERRORS", "2", 0);
    if (hwloc_topology_init(&topology) != 0) {
        return NULL;
    }
#ifdef UCSD_HWLOC_CPU_BACKEND
    /* This one would run on each CPU in turn. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                  UCSD_HWLOC_CPU_BACKEND);
#endif
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_OS_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (hwloc_topology_load(topology) != 0) {
        hwloc_topology_destroy(topology);
        return NULL;
    }
    return topology;
}

/* OpenMP binds each thread to a part of what the launcher gave the rank. */
static void add_thread_cpus(pid_t tid, void *cpus)
{
    hwloc_bitmap_t own = ucsd_checked(hwloc_bitmap_alloc());
    char list[PATH_MAX];

    ucsd_linux_status(tid, "Cpus_allowed_list:", list, sizeof(list));
    if (hwloc_bitmap_list_sscanf(own, list) == 0) {
        hwloc_bitmap_or(cpus, cpus, own);
    }
    hwloc_bitmap_free(own);
}

static hwloc_bitmap_t cpus_of(pid_t pid)
{
    hwloc_bitmap_t cpus = ucsd_checked(hwloc_bitmap_alloc());

    ucsd_for_each_task(pid, add_thread_cpus, cpus);
    return cpus;
}

/* This needs no topology, which is slow to load. */
static bool is_unbound(hwloc_const_bitmap_t cpus)
{
    return hwloc_bitmap_weight(cpus) >= sysconf(_SC_NPROCESSORS_ONLN) &&
           getenv("HWLOC_XMLFILE") == NULL && getenv("HWLOC_SYNTHETIC") == NULL;
}

static ucsd_rank_set_t touched(hwloc_topology_t topology, hwloc_obj_type_t type,
                               hwloc_const_bitmap_t cpus, ucsd_arena_t *arena)
{
    ucsd_rank_set_t numbers = {0};

    for (hwloc_obj_t object = NULL;
         (object = hwloc_get_next_obj_by_type(topology, type, object)) != NULL;) {
        if (hwloc_bitmap_intersects(object->cpuset, cpus)) {
            ucsd_rank_set_add(&numbers, arena, (int)object->logical_index);
        }
    }
    return numbers;
}

static bool is_of_kind(hwloc_obj_t device, unsigned long kind)
{
#if HWLOC_API_VERSION >= 0x00030000
    return (device->attr->osdev.types & kind) != 0;
#else
    return device->attr->osdev.type == kind;
#endif
}

/* RDMA devices count before Ethernet; among those, the one under the least common ancestor. */
static const char *nearest_device(hwloc_topology_t topology, hwloc_const_bitmap_t cpus)
{
    const char *nearest = NULL;
    long least = LONG_MAX;

    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_osdev(topology, device)) != NULL;) {
        bool is_rdma = is_of_kind(device, HWLOC_OBJ_OSDEV_OPENFABRICS);
        hwloc_obj_t common = hwloc_get_non_io_ancestor_obj(topology, device);

        while (common->parent != NULL && !hwloc_bitmap_intersects(common->cpuset, cpus)) {
            common = common->parent;
        }

        long distance = hwloc_bitmap_weight(common->cpuset) + (is_rdma ? 0 : (long)INT_MAX);
        if ((is_rdma || is_of_kind(device, HWLOC_OBJ_OSDEV_NETWORK)) && distance < least) {
            least = distance;
            nearest = device->name;
        }
    }
    return nearest;
}

/* NULL if that cannot be told. The topology is loaded at the first call, and kept. */
static ucsd_binding_t *binding_of(hwloc_const_bitmap_t cpus, ucsd_arena_t *arena)
{
    static hwloc_topology_t topology;
    static bool was_loaded;
    ucsd_binding_t *binding = UCSD_NEW(arena, ucsd_binding_t);

    topology = was_loaded ? topology : load();
    was_loaded = true;
    if (topology != NULL) {
        *binding = (ucsd_binding_t){
            touched(topology,
                    hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) > 0 ? HWLOC_OBJ_CORE
                                                                           : HWLOC_OBJ_PU,
                    cpus, arena),
            touched(topology, HWLOC_OBJ_PACKAGE, cpus, arena),
            touched(topology, HWLOC_OBJ_NUMANODE, cpus, arena),
            ucsd_keep(arena, nearest_device(topology, cpus)),
            !hwloc_bitmap_isincluded(hwloc_topology_get_topology_cpuset(topology), cpus)};
    }
    return binding->cores.count > 0 ? binding : NULL;
}

void ucsd_probe_topology(const ucsd_capture_t *capture)
{
    hwloc_bitmap_t cpus = cpus_of(capture->pid);

    if (capture->wants_binding || !is_unbound(cpus)) {
        capture->record->binding = binding_of(cpus, &capture->record->arena);
    }
    hwloc_bitmap_free(cpus);
}
