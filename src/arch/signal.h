/* What signal handling needs from an architecture. Implement this under arch/NAME/signal. */
#ifndef UCSD_ARCH_SIGNAL_H
#define UCSD_ARCH_SIGNAL_H

#include "base/signames.h"

#include <ucontext.h>

#if defined(__x86_64__)
#include "arch/x86_64/signal/kernel_action.h"
#elif defined(__aarch64__)
#include "arch/aarch64/signal/kernel_action.h"
#else
#error "ucs-debug has not been ported to this architecture"
#endif

/** Turn off the processor's checks that a handler inherits, and that libc's code would fail. */
void ucsd_arch_clear_trap_flags(void);

/** Call @a work on another stack, in a way that an unwinder can follow back. */
void ucsd_arch_call_on_stack(void (*work)(void), void *stack_top);

/* ---- Actions ---- */

/** Add what the kernel needs to return from the handler of @a action. False if that is unknown. */
bool ucsd_arch_add_restorer(ucsd_kernel_action_t *action);

/** Whether the C library has set @a action. One that was inherited through exec has no restorer. */
bool ucsd_arch_has_restorer(const struct sigaction *action);
void ucsd_arch_remove_restorer(struct sigaction *action);

/* ---- The frame that the kernel builds for a handler. These calls read no memory. ---- */

/** The context in the frame, from the stack pointer with which the handler returns. */
const ucontext_t *ucsd_arch_frame_context(uint64_t sp);

/** The siginfo in the same frame. The kernel fills it in only for an action with SA_SIGINFO. */
const siginfo_t *ucsd_arch_frame_info(const ucontext_t *context);

/** A bit of uc_flags that the kernel clears in each new frame, and ignores when it returns. */
extern const unsigned long ucsd_arch_spare_context_flag;

#endif
