/* The system call that a thread is blocked in, as /proc shows it without a stop. */
#ifndef UCSD_CAPTURE_PROBES_BLOCKED_CALL_H
#define UCSD_CAPTURE_PROBES_BLOCKED_CALL_H

#include "arch/arch.h"

#include <sys/types.h>

/** Calls that differ only in their form, or between processors, are of one kind. */
typedef enum {
    UCSD_BLOCKED_UNKNOWN, /* /proc does not say */
    UCSD_BLOCKED_NOT,     /* the thread is running */
    UCSD_BLOCKED_IN_FAULT,
    UCSD_BLOCKED_ASLEEP,
    UCSD_BLOCKED_ON_SIGNAL,
    UCSD_BLOCKED_ON_FUTEX,
    UCSD_BLOCKED_ON_CHILD,
    UCSD_BLOCKED_ON_FILE_LOCK, /* of the descriptor in the first argument */
    UCSD_BLOCKED_ON_DESCRIPTOR,
    UCSD_BLOCKED_ON_PATH, /* in the argument at path_index */
    UCSD_BLOCKED_IN_POLL, /* whose arguments are an array of pollfd and its length */
    UCSD_BLOCKED_OTHERWISE
} ucsd_blocked_kind_t;

typedef struct {
    ucsd_blocked_kind_t kind;
    const char *name; /* as a programmer knows the call, or NULL */
    ucsd_syscall_t call;
    int path_index;
    bool is_timed; /* it will end by itself */
} ucsd_blocked_call_t;

ucsd_blocked_call_t ucsd_blocked_call_read(pid_t tid);

/** Whether the main thread waits for something other than the clock, and so do those it awaits. */
bool ucsd_process_is_blocked(pid_t pid);

/** The nanoseconds of CPU time that a thread has had, or 0. */
uint64_t ucsd_thread_cpu_time(pid_t tid);

/** Copy from another process's memory. */
bool ucsd_read_memory_of(pid_t tid, uint64_t address, void *buffer, size_t size);

#endif
