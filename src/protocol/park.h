/* The signal that reaches a rank's threads where ptrace cannot, and a thread that it has stopped.
 */
#ifndef UCSD_PROTOCOL_PARK_H
#define UCSD_PROTOCOL_PARK_H

#include <stdint.h>
#include <sys/types.h>

/**
 * The real-time signal that glibc keeps for setuid(). It is the one that reaches progress threads,
 * which block all that they can, and no program has a use of its own for it. Queued with the value
 * 0 it stops a thread; any other value is a ucsd_ask_t.
 */
#define UCSD_PARK_SIGNAL 33

#define UCSD_THREADS_MAX 4096

typedef struct {
    pid_t tid;
    uint64_t context; /* the address of its ucontext_t, or 0 if it has not stopped */
} ucsd_parked_t;

#endif
