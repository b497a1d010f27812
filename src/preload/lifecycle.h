/* When the library arms and disarms itself, and how it meets libucs. */
#ifndef UCSD_PRELOAD_LIFECYCLE_H
#define UCSD_PRELOAD_LIFECYCLE_H

#include "base/compiler.h"

#include <signal.h>

/** False once it is known that no signal will be handled. */
bool ucsd_lifecycle_needs_altstacks(void);

/**
 * Take over from libucs if @a handler is in it. Signal-safe if it is not.
 *
 * @return Whether the handler is to be kept out.
 */
bool ucsd_lifecycle_notice(sighandler_t handler);

/** Take over from a libucs that was loaded without a word to us. */
void ucsd_lifecycle_look_for_libucs(void);

#endif
