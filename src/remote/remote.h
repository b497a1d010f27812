/* A live process whose threads we hold. The calls on it are in <ucs-debug/unwind.h>. */
#ifndef UCSD_REMOTE_REMOTE_H
#define UCSD_REMOTE_REMOTE_H

#include "remote/os.h"

struct ucsd_remote {
    ucsd_process_space_t *process; /* NULL at first; then own_process, or the caller's */
    ucsd_process_space_t own_process;
    pid_t pid;
    ucsd_vector_t threads; /* ucsd_thread_t */
};

/** As ucsd_remote_attach() for every thread but @a skipped, of a process that is already open. */
ucs_status_t ucsd_remote_hold_others(ucsd_process_space_t *process, pid_t skipped,
                                     ucsd_remote_t **remote_p);

static inline void ucsd_remote_cleanup(ucsd_remote_t **remote_p)
{
    ucsd_remote_destroy(*remote_p);
}

#endif
