/* The functions that this library hides by exporting their names. */
#ifndef UCSD_PRELOAD_NEXT_H
#define UCSD_PRELOAD_NEXT_H

typedef enum {
    UCSD_NEXT_SIGACTION,
    UCSD_NEXT_SIGNAL,
    UCSD_NEXT_SYSV_SIGNAL,
    UCSD_NEXT_SIGSET,
    UCSD_NEXT_SIGINTERRUPT,
    UCSD_NEXT_SIGALTSTACK,
    UCSD_NEXT_EXIT,
    UCSD_NEXT_QUICK_EXIT,
    UCSD_NEXT_EXIT_AT_ONCE,
    UCSD_NEXT_ABORT,
    UCSD_NEXT_RAISE,
    UCSD_NEXT_KILL,
    UCSD_NEXT_PTHREAD_CREATE,
    UCSD_NEXT_THRD_CREATE,
    UCSD_NEXT_DLOPEN,
    UCSD_NEXT_MLOCKALL,
    UCSD_NEXT_WRITE,
    UCSD_NEXT_WRITEV,
    UCSD_NEXT_COUNT
} ucsd_next_t;

/** Look them all up, so that ucsd_next() is signal-safe from then on. */
void ucsd_next_resolve(void);

/** Other libraries' constructors may need one before ours has run. */
void *ucsd_next(ucsd_next_t function);

#endif
