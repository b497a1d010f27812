/* What the kernel's log says of the OOM killer. It outlasts the cgroups and their counters. */
#ifndef UCSD_JOB_KERNEL_LOG_H
#define UCSD_JOB_KERNEL_LOG_H

#include "util/list.h"

typedef struct {
    const char *cgroup; /* of the process that was killed */
    uint64_t usage;     /* in bytes, of the cgroup that ran out; 0 if the node did */
    uint64_t limit;
} ucsd_logged_kill_t;

/** Empty where kernel.dmesg_restrict keeps it from plain users. */
const char *ucsd_kernel_log(ucsd_arena_t *arena);

/** The ucsd_logged_kill_t in @a log, the oldest first. */
ucsd_list_t ucsd_logged_kills(const char *log, ucsd_arena_t *arena);

#endif
