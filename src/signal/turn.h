/* One thread at a time reports. The buffers and the stack for that are static, and its alone. */
#ifndef UCSD_SIGNAL_TURN_H
#define UCSD_SIGNAL_TURN_H

#include "base/signames.h"

#include <ucontext.h>

/**
 * Wait for the turn, and block all signals until it is given back. After a fatal signal it never
 * is, so threads that fail later stay here until the process ends.
 *
 * @param [in] context  Where the thread was, to show for it while it waits.
 * @return false if this thread has the turn already.
 */
bool ucsd_turn_take(const ucontext_t *context);
void ucsd_turn_give_back(void);

/** Run @a work on a large stack, since a program's own alternate stack may be tiny. */
void ucsd_turn_run(void (*work)(void));

/** False after a fork() for a thread of the parent, whose memory we inherited. */
bool ucsd_is_own_thread(pid_t tid);

#endif
