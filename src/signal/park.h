/* Stopping the other threads of this process without ptrace. Only the turn's holder may do it. */
#ifndef UCSD_SIGNAL_PARK_H
#define UCSD_SIGNAL_PARK_H

#include "base/compiler.h"
#include "protocol/asks.h"
#include "protocol/park.h"

#include <signal.h>
#include <ucontext.h>

/** Called in a handler, for the same signal when another process queues it with a @a value. */
typedef void ucsd_park_listener_t(int value, const ucontext_t *context);

/** Set the listener. Call it again, with NULL, after making a thread: glibc may have taken over. */
void ucsd_park_listen(ucsd_park_listener_t *listener);

/** Tell every other thread to stop, and do not wait. */
void ucsd_park_others(void);

/** Wait briefly until they have, and list them in @a result. Returns their number. */
size_t ucsd_park_collect(ucsd_parked_t result[UCSD_THREADS_MAX]);

void ucsd_park_release(void);

/** If this thread is parked, show @a context for it instead of our own frames. NULL ends that. */
void ucsd_park_show_as(const ucontext_t *context);

#endif
