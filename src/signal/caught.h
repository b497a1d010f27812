/*
 * Faults that a handler of the program has caught. Such a fault matters only if the process ends
 * while that handler is still running, which the stack shows: a handler that has returned or jumped
 * away is no longer on it.
 */
#ifndef UCSD_SIGNAL_CAUGHT_H
#define UCSD_SIGNAL_CAUGHT_H

#include "arch/arch.h"
#include "base/signames.h"

#include <ucontext.h>

typedef struct {
    const siginfo_t *info;
    const ucontext_t *context;
} ucsd_fault_t;

/** Call this with the kernel's own frame, just before the program's handler runs. */
void ucsd_caught_note(const siginfo_t *info, ucontext_t *context);

/** Whether this thread has ever caught a fault. It is cheap, and false in a child process. */
bool ucsd_caught_any(void);

/** The first of the faults whose handlers are on the stack at @a regs. This needs a large stack. */
bool ucsd_caught_find(const ucsd_regs_t *regs, ucsd_fault_t *fault_p);

/** The same for the code that a signal has interrupted, which the process has sent to itself. */
bool ucsd_caught_find_behind(const ucontext_t *context, ucsd_fault_t *fault_p);

#endif
