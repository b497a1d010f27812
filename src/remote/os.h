/* What the operating system provides for reading another process. Linux's is in linux*.c. */
#ifndef UCSD_REMOTE_OS_H
#define UCSD_REMOTE_OS_H

#include "base/sys.h"
#include "remote/process_space.h"

typedef enum {
    UCSD_THREAD_OTHER,   /* it is stopped, traced, gone or hidden from us; a stop will tell which */
    UCSD_THREAD_RUNNING, /* in a system call or not: that cannot be seen */
    UCSD_THREAD_IDLE,    /* asleep in a call that a stop does not affect */
    UCSD_THREAD_BLOCKED  /* a stop could make its call fail, or might never happen */
} ucsd_activity_t;

/** What can be seen of a thread without stopping it. */
typedef struct {
    ucsd_activity_t activity;
    uint64_t sleeps;  /* how often it has gone to sleep */
    ucsd_regs_t regs; /* the few that are known of a sleeping thread */
} ucsd_glance_t;

/** The rest of a transfer that a stop has cut short. */
typedef struct {
    ucsd_syscall_t call; /* the program's, with its arguments as it made it */
    bool is_under_way;
    bool has_entered; /* the call for the current piece */
    uint64_t piece_size;
    uint64_t done;
} ucsd_transfer_t;

struct ucsd_thread {
    ucsd_remote_t *remote;
    pid_t tid;
    bool is_held;       /* we must let it go */
    bool is_left_alone; /* it sleeps, and is read from a copy of its stack */
    bool has_registers;
    ucsd_regs_t regs;
    ucsd_glance_t glance;
    unsigned awake_glances; /* in a row that found it running, with no sleep in between */

    /* Of a thread that has stopped. */
    int pending_signal;   /* it stopped on the way to this signal, which it must still get */
    bool is_stop_our_own; /* and not that of a signal */
    ucsd_kernel_regs_t kernel_regs;
    ucsd_kernel_fp_regs_t fp_regs;
    ucsd_transfer_t transfer;
};

typedef struct {
    /** False if there is no such process. */
    bool (*for_each_thread)(pid_t pid, void (*visit)(pid_t tid, void *arg), void *arg);

    ucsd_glance_t (*glance)(pid_t tid);

    /**
     * Ask a thread to stop, in such a way that it goes on if the caller dies.
     * Fails as ucsd_remote_attach() does; UCS_ERR_NO_ELEM also covers a thread that has ended.
     */
    ucs_status_t (*stop)(pid_t pid, ucsd_thread_t *thread);

    /**
     * Wait for that, read its registers, and have a call that the stop made fail start again.
     * UCS_ERR_NO_ELEM if it ended instead.
     */
    ucs_status_t (*await)(pid_t pid, ucsd_thread_t *thread, ucsd_time_t deadline);

    /**
     * Let it go. False while it finishes a transfer that the stop cut short, for which it has
     * until @a deadline; the call must then be repeated.
     */
    bool (*resume)(pid_t pid, ucsd_thread_t *thread, ucsd_time_t deadline);

    ucsd_process_files_t (*open_files)(pid_t tid);

    /** Further names under which a mapped file may be found. False after the last. */
    bool (*other_path)(pid_t pid, const ucsd_kept_mapping_t *mapping, unsigned attempt, char *path,
                       size_t size);
} ucsd_os_ops_t;

extern const ucsd_os_ops_t ucsd_os;

/** As ucsd_remote_attach(), but it stops nothing: only threads that are asleep get registers. */
ucs_status_t ucsd_remote_observe(pid_t pid, ucsd_remote_t **remote_p);

/** Get a field of /proc/PID/status, such as "TracerPid:". Empty if there is none. */
void ucsd_linux_status(pid_t pid, const char *field, char *value, size_t size);

#endif
