/* Taking over from the debug part of a libucs that is in the process. */
#ifndef UCSD_UCX_LIBUCS_H
#define UCSD_UCX_LIBUCS_H

#include "base/compiler.h"

/** Whether @a path names libucs, under its own name or as a Python wheel renames it. */
bool ucsd_is_libucs(const char *path);

/** The loader's name for libucs if that is loaded, else NULL. */
const char *ucsd_libucs_find(void);

/** Hook its log and keep it from printing a backtrace of its own. Further calls do nothing. */
void ucsd_libucs_attach(const char *path);

/** It is being unloaded. */
void ucsd_libucs_detach(void);

#endif
