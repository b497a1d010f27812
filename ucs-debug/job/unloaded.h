/* A process that cannot see the library, as in a container, runs without it. Its loader says so. */
#ifndef UCSD_JOB_UNLOADED_H
#define UCSD_JOB_UNLOADED_H

#include "util/memory.h"

/** Whether a line of the job's output is that message. */
bool ucsd_says_unloaded(const char *line, size_t length);

/** What the user can do about it, with this installation's path. */
const char *ucsd_unloaded_remedy(ucsd_arena_t *arena);

#endif
