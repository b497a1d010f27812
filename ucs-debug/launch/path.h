/* Finding programs, and our own library. */
#ifndef UCSD_LAUNCH_PATH_H
#define UCSD_LAUNCH_PATH_H

#include "base/compiler.h"

#include <limits.h>

bool ucsd_is_regular_file(const char *path);

/** The executable file that a shell would run for @a name. */
bool ucsd_find_program(const char *name, char *path, size_t size);

/** The libucs-debug.so that belongs to this command. Says why on stderr if it cannot be used. */
ucs_status_t ucsd_find_library(char path[PATH_MAX]);

#endif
