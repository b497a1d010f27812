/* What /proc says of a process and those above it. All of it is safe in a signal handler. */
#ifndef UCSD_BASE_LINEAGE_H
#define UCSD_BASE_LINEAGE_H

#include "base/sys.h"

/** Open /proc/PID/NAME for reading. */
int ucsd_proc_open(pid_t pid, const char *name);

/** 0 if that cannot be read. */
pid_t ucsd_proc_parent(pid_t pid);

/** Whether its executable has one of @a names, which ends with NULL. */
bool ucsd_proc_runs_one_of(pid_t pid, const char *const *names);

/** Whether /proc/PID/NAME contains @a text, which is short. It needs little stack. */
bool ucsd_proc_file_has(pid_t pid, const char *name, const char *text);

#endif
