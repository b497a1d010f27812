/* The program's sigaction() and signal(). See signal/handlers.h for the rules. */
#include "preload/lifecycle.h"
#include "preload/next.h"
#include "signal/handlers.h"

UCSD_EXPORT int sigaction(int signo, const struct sigaction *action, struct sigaction *old)
{
    /* A libucs that is bound to its own ucs_debug_init() shows itself here. */
    if (action != NULL && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
        (signo == SIGHUP || ucsd_handlers_is_error_signal(signo))) {
        ucsd_lifecycle_notice(action->sa_handler);
    }
    return ucsd_handlers_intercept(signo, action, old) ? 0
                                                       : ucsd_next_sigaction(signo, action, old);
}

UCSD_EXPORT sighandler_t signal(int signo, sighandler_t handler)
{
    __typeof__(signal) *next = ucsd_next(UCSD_NEXT_SIGNAL);
    struct sigaction action = {.sa_handler = handler};
    struct sigaction old;

    return ucsd_handlers_intercept(signo, &action, &old) ? old.sa_handler : next(signo, handler);
}
