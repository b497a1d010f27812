/*
 * Sharing signals with the rest of the program. We take the place of the default action:
 *  - a handler that was there before ours gets each signal first;
 *  - one that comes later replaces ours, and we return when it is set back to SIG_DFL;
 *  - only known crash printers are kept out.
 */
#ifndef UCSD_SIGNAL_HANDLERS_H
#define UCSD_SIGNAL_HANDLERS_H

#include "base/signames.h"

#include <ucontext.h>

typedef struct {
    /** The C library's sigaction, which this library hides. */
    int (*sigaction)(int signo, const struct sigaction *action, struct sigaction *old);

    /** Whether @a handler belongs to a runtime that would only print a trace and die. */
    bool (*is_crash_printer)(const void *handler);

    /** Nobody else wants this error signal. The process ends by it when this returns. */
    void (*on_error)(const siginfo_t *info, ucontext_t *context);

    void (*on_debug_signal)(const siginfo_t *info, ucontext_t *context);
} ucsd_signal_hooks_t;

/** Take @a errors and @a debug_signo (0 for none). Signals that we already have are left alone. */
void ucsd_handlers_install(const ucsd_signal_hooks_t *hooks, ucsd_sigset_t errors, int debug_signo);

/** Give signals back to their previous handlers, unless the program has replaced ours since. */
void ucsd_handlers_remove(ucsd_sigset_t signals);

/** Take back the signals that a crash printer got without asking us. */
void ucsd_handlers_reclaim(void);

bool ucsd_handlers_is_error_signal(int signo);

/** Do what the program's sigaction() should, if that is not simply what it asks; else false. */
bool ucsd_handlers_intercept(int signo, const struct sigaction *action, struct sigaction *old);

#endif
