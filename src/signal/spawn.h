/* Running a helper program without fork(), out of the sight of the program's wait() and SIGCHLD. */
#ifndef UCSD_SIGNAL_SPAWN_H
#define UCSD_SIGNAL_SPAWN_H

#include "base/sys.h"
#include "protocol/reporter.h"

/** Results besides the helper's own exit status, which must be lower. */
enum {
    UCSD_SPAWN_FAILED = 100,
    UCSD_SPAWN_CRASHED,
    UCSD_SPAWN_TIMED_OUT
};

typedef struct {
    char intermediary[32768];
    char helper[16384];
} __attribute__((aligned(16))) ucsd_spawn_stacks_t;

typedef struct {
    char *const *argv;
    char *const *environment;
    const void *request;
    size_t request_size;
    void *response; /* valgrind turns our clone into a fork, so there only MAP_SHARED is filled */
    size_t response_size;
    ucsd_time_t deadline;
    ucsd_time_t extension; /* the helper gets this long anew by sending a byte after its response */
    bool shares_memory;
    bool is_debugger; /* it gets the terminal, may stop the caller, and may outlive it */
    ucsd_spawn_stacks_t *stacks;
} ucsd_spawn_t;

/** Start the helper with all signals blocked, send the request, and wait until it has ended. */
int ucsd_spawn(const ucsd_spawn_t *spawn);

#endif
