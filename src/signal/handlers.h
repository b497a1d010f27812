/*
 * Sharing signals with the rest of the program, which is not to notice us:
 *  - we take the place of the default action, and of the crash printers that we know;
 *  - a handler of the program runs as it would have, after we have noted the fault for caught.h;
 *  - an ignored signal stays ignored, so that exec() passes that on.
 */
#ifndef UCSD_SIGNAL_HANDLERS_H
#define UCSD_SIGNAL_HANDLERS_H

#include "base/signames.h"

#include <ucontext.h>

typedef int ucsd_sigaction_t(int signo, const struct sigaction *action, struct sigaction *old);

typedef struct {
    /** Whether @a handler belongs to a runtime that would only print a trace and die. */
    bool (*is_crash_printer)(const void *handler);

    /** Nobody else wants this error signal. The process ends by it when this returns. */
    void (*on_error)(const siginfo_t *info, ucontext_t *context);

    void (*on_debug_signal)(const siginfo_t *info, ucontext_t *context);
} ucsd_signal_hooks_t;

/** Take @a errors and @a debug_signo (0 for none). Signals that we already have are left alone. */
void ucsd_handlers_install(const ucsd_signal_hooks_t *hooks, ucsd_sigset_t errors, int debug_signo);

/** For the other signals that end a process. We stand in only where the action is the default. */
typedef struct {
    /** Those to take, which is asked again whenever the error signals are installed. */
    ucsd_sigset_t (*signals)(void);

    /**
     * The process ends by the signal when this returns.
     *
     * @param [in] was_handled  The program has had a handler for it, which may be passing it on.
     */
    void (*on_signal)(const siginfo_t *info, ucontext_t *context, bool was_handled);
} ucsd_ending_hooks_t;

/** This may come before or after ucsd_handlers_install(). */
void ucsd_handlers_watch_endings(const ucsd_ending_hooks_t *hooks);

/** Leave these signals to the program, with the actions that it has set. */
void ucsd_handlers_remove(ucsd_sigset_t signals);

bool ucsd_handlers_is_taken(int signo);
bool ucsd_handlers_is_error_signal(int signo);

/** Whether this signal would end the process without any code of the program running first. */
bool ucsd_handlers_would_kill(int signo);

/** From now on, show our handler in place of the default action. */
void ucsd_handlers_stop_hiding(void);

/** The program's sigaction(), carried out through @a next. */
int ucsd_handlers_sigaction(ucsd_sigaction_t *next, int signo, const struct sigaction *action,
                            struct sigaction *old);

/** Give the kernel the program's own action, until ucsd_handlers_adopt(). */
void ucsd_handlers_step_aside(int signo);

/** Step in again after the action of @a signo has been set without us. */
void ucsd_handlers_adopt(ucsd_sigaction_t *next, int signo);

/** What the program is to be told where the kernel has @a handler. */
sighandler_t ucsd_handlers_shown_as(sighandler_t handler);

static inline bool ucsd_is_function(sighandler_t handler)
{
    return handler != SIG_DFL && handler != SIG_IGN;
}

#endif
