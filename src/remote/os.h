/* What the operating system provides for reading another process. Linux's is in linux.c. */
#ifndef UCSD_REMOTE_OS_H
#define UCSD_REMOTE_OS_H

#include "base/sys.h"
#include "remote/process_space.h"

struct ucsd_thread {
    ucsd_remote_t *remote;
    pid_t tid;
    bool is_held; /* we must let it go */
    bool has_registers;
    int pending_signal; /* it stopped on the way to this signal, which it must still get */
    ucsd_regs_t regs;
    struct user_fpregs_struct fp_regs;
};

typedef struct {
    /** False if there is no such process. */
    bool (*for_each_thread)(pid_t pid, void (*visit)(pid_t tid, void *arg), void *arg);

    /**
     * Ask a thread to stop, in such a way that it goes on if the caller dies.
     * Fails as ucsd_remote_attach() does; UCS_ERR_NO_ELEM also covers a thread that has ended.
     */
    ucs_status_t (*stop)(pid_t pid, ucsd_thread_t *thread);

    /** Wait for that and read its registers. UCS_ERR_NO_ELEM if it ended instead. */
    ucs_status_t (*await)(pid_t pid, ucsd_thread_t *thread, ucsd_time_t deadline);

    void (*resume)(pid_t pid, ucsd_thread_t *thread);

    ucsd_process_files_t (*open_files)(pid_t tid);

    /** Further names under which a mapped file may be found. False after the last. */
    bool (*other_path)(pid_t pid, const ucsd_kept_mapping_t *mapping, unsigned attempt, char *path,
                       size_t size);
} ucsd_os_ops_t;

extern const ucsd_os_ops_t ucsd_os;

/** Get a field of /proc/PID/status, such as "TracerPid:". Empty if there is none. */
void ucsd_linux_status(pid_t pid, const char *field, char *value, size_t size);

#endif
