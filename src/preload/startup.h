/* Filling in ucsd_state. */
#ifndef UCSD_PRELOAD_STARTUP_H
#define UCSD_PRELOAD_STARTUP_H

#include "base/compiler.h"

/** Everything but the options: the rank, the environment, the reporter and the unwinder. */
void ucsd_startup_survey(void);

/** Read the options, and warn once about each bad value. @a libucs is its path, or NULL. */
void ucsd_startup_configure(const char *libucs);

/** The `ucs-debug` that belongs to this library. */
bool ucsd_startup_find_command(char *path, size_t size);

/** Load the library @a name from beside this one, and return its @a symbol; or NULL. */
const void *ucsd_startup_load(const char *name, const char *symbol);

#endif
