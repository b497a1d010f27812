/* Ending the process as the signal would have without us, whatever goes wrong on the way. */
#ifndef UCSD_SIGNAL_DEATH_H
#define UCSD_SIGNAL_DEATH_H

#include "base/signames.h"
#include "base/sys.h"

#include <ucontext.h>

/** The siginfo that raise() would give. */
siginfo_t ucsd_raised_signal(int signo);

/** From now on, a fault in this thread ends the process by @a info. It must hold the turn. */
void ucsd_death_begin(const siginfo_t *info);

/** End the process at @a deadline if this thread is still busy. UCSD_NEVER calls that off. */
void ucsd_death_set_deadline(ucsd_time_t deadline);

/**
 * For the start of a handler: whether this thread is already reporting a signal. Then a fault or
 * the deadline ends the process by that one, and a signal that someone merely sent is to be
 * ignored.
 */
bool ucsd_death_is_reentry(const siginfo_t *info);

/** Die as the handler returns, so that a core file has the registers and siginfo of the fault. */
void ucsd_die_on_return(const siginfo_t *info, ucontext_t *context);

UCSD_NORETURN void ucsd_die_now(const siginfo_t *info);

/** This thread is about to end the process with a status of its own, by @a deadline. */
void ucsd_death_claim_exit(ucsd_time_t deadline);

/** Keep a thread that is exiting from ending the process while another reports a crash. */
void ucsd_death_hold_exit(void);

#endif
