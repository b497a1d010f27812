/* Who holds the lock that a thread is blocked on. */
#ifndef UCSD_CAPTURE_PROBES_LOCK_HOLDER_H
#define UCSD_CAPTURE_PROBES_LOCK_HOLDER_H

#include "arch/arch.h"
#include "util/memory.h"

#include <sys/types.h>

typedef struct {
    bool is_mutex; /* else the futex is of something that records no holder, and the rest is 0 */
    bool has_ended;
    pid_t thread;   /* one of the same process, or 0 */
    pid_t stranger; /* of another process, or 0 */
} ucsd_mutex_holder_t;

/** For a thread that is in @a call, a futex. */
ucsd_mutex_holder_t ucsd_find_mutex_holder(pid_t tid, const ucsd_syscall_t *call);

/** The process that holds the lock on @a fd that a thread waits for; 0 if this node knows none. */
pid_t ucsd_find_file_lock_holder(pid_t tid, int fd, ucsd_arena_t *arena);

#endif
