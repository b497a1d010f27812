/* The library inside mpirun, its daemons and ssh, which inherit it and must be left alone. */
#ifndef UCSD_PRELOAD_LAUNCHER_H
#define UCSD_PRELOAD_LAUNCHER_H

#include "base/compiler.h"

bool ucsd_is_infrastructure(void);

/**
 * If this is a launcher that a script under `ucs-debug run` has started, or UCS_AUTO_RUN is on,
 * start it again through the command, which supervises it. Otherwise return.
 */
void ucsd_launcher_prepare(int argc, char **argv);

#endif
