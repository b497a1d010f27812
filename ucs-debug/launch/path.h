/* Finding programs, and our own library. */
#ifndef UCSD_LAUNCH_PATH_H
#define UCSD_LAUNCH_PATH_H

#include "util/memory.h"

#include <limits.h>

bool ucsd_is_regular_file(const char *path);

/**
 * The text of a file that a launcher reads, or NULL. A pipe, as from <(...), is the launcher's
 * alone. @a directory and @a path may be NULL.
 */
char *ucsd_launchers_file(const char *directory, const char *path, ucsd_arena_t *arena);

/** The executable file that a shell would run for @a name. */
bool ucsd_find_program(const char *name, char *path, size_t size);

/** The libucs-debug.so that belongs to this command. Says why on stderr if it cannot be used. */
ucs_status_t ucsd_find_library(char path[PATH_MAX]);

/**
 * Another path to @a library, which the loader of a 32-bit program turns into that of an empty
 * library, so that it has nothing to complain of. Where that is not needed or not installed, this
 * returns @a library.
 */
const char *ucsd_library_for_any_program(const char *library, ucsd_arena_t *arena);

#endif
