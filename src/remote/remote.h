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

/**
 * As ucsd_remote_attach().
 *
 * @param [in] does_without_ptrace  If a sandbox forbids ptrace but not /proc, succeed all the same
 *                                  when every thread is asleep.
 */
ucs_status_t ucsd_remote_hold(pid_t pid, pid_t tid, bool does_without_ptrace,
                              ucsd_remote_t **remote_p);

/** The same, doing without ptrace, for every thread but @a skipped of a process that is open. */
ucs_status_t ucsd_remote_hold_others(ucsd_process_space_t *process, pid_t skipped,
                                     ucsd_remote_t **remote_p);

static inline void ucsd_remote_cleanup(ucsd_remote_t **remote_p)
{
    ucsd_remote_destroy(*remote_p);
}

#endif
