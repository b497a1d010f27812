/* A live process whose threads we hold. The calls on it are in <ucs-debug/unwind.h>. */
#ifndef UCSD_REMOTE_REMOTE_H
#define UCSD_REMOTE_REMOTE_H

#include "remote/os.h"

struct ucsd_remote {
    ucsd_process_space_t process; /* set up only if has_space */
    bool has_space;
    pid_t pid;
    ucsd_vector_t threads; /* ucsd_thread_t */
};

/** Stop every thread but @a skipped (0 for none), without opening the address space. */
ucs_status_t ucsd_remote_stop_others(pid_t pid, pid_t skipped, ucsd_remote_t **remote_p);

static inline void ucsd_remote_cleanup(ucsd_remote_t **remote_p)
{
    ucsd_remote_destroy(*remote_p);
}

#endif
