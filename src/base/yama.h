/* Who may attach a debugger. All of it is safe in a signal handler. */
#ifndef UCSD_BASE_YAMA_H
#define UCSD_BASE_YAMA_H

#include "base/compiler.h"

#define UCSD_YAMA_SCOPE_FILE "/proc/sys/kernel/yama/ptrace_scope"
#define UCSD_CORE_ADVICE     "put `ulimit -c unlimited` in the job, and open the core file in gdb"

/* Who may trace a process under each scope above 0. */
enum {
    UCSD_YAMA_RELATIVES = 1, /* and those whom it has named with PR_SET_PTRACER */
    UCSD_YAMA_ADMINISTRATORS,
    UCSD_YAMA_NOBODY
};

/** 0 if the kernel has no Yama. */
int ucsd_yama_scope(void);

/** Why @a command, run with our rights, could not attach to a process that invites it; or NULL. */
const char *ucsd_debugger_obstacle(const char *command, bool is_dumpable);

#endif
