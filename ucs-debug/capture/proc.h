/* What /proc says about a live process besides its memory. */
#ifndef UCSD_CAPTURE_PROC_H
#define UCSD_CAPTURE_PROC_H

#include "util/memory.h"

#include <sys/types.h>

/** Each returns a copy in @a arena, or NULL. */
const char *ucsd_proc_link(ucsd_arena_t *arena, pid_t pid, const char *name);
const char *ucsd_proc_thread_name(ucsd_arena_t *arena, pid_t tid);

/** The soft limit with this name in /proc/PID/limits; UINT64_MAX if there is none. */
uint64_t ucsd_proc_limit(pid_t pid, const char *name);

/** In seconds since 1970; or 0 if the process is gone. */
double ucsd_proc_start_time(pid_t pid);

typedef struct {
    const char *cause;
    const char *remedy;
} ucsd_refusal_t;

/** Why ucsd_remote_attach() gave @a status, and what to try. */
ucsd_refusal_t ucsd_proc_refusal(pid_t pid, ucs_status_t status, ucsd_arena_t *arena);

#endif
