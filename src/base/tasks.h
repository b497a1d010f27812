/* Listing the threads of a process, without the heap that opendir() would use. */
#ifndef UCSD_BASE_TASKS_H
#define UCSD_BASE_TASKS_H

#include "base/compiler.h"

#include <sys/types.h>

/** Call @a visit for each thread of @a pid (0 is the caller), oldest first. False if unreadable. */
bool ucsd_for_each_task(pid_t pid, void (*visit)(pid_t tid, void *arg), void *arg);

#endif
