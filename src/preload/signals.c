/* The calls through which a program sets and asks for actions. signal/handlers.h has the rules. */

#include "preload/lifecycle.h"
#include "preload/next.h"
#include "signal/altstack.h"
#include "signal/handlers.h"
#include "signal/mask.h"

/* The headers hide or deprecate these names. With -std=c99, signal() is __sysv_signal(). */
#define SAME_AS(name) __attribute__((alias(name), nothrow, leaf))
UCSD_EXPORT sighandler_t ucsd_bsd_signal(int, sighandler_t) __asm__("bsd_signal") SAME_AS("signal");
UCSD_EXPORT sighandler_t ucsd_ssignal(int, sighandler_t) __asm__("ssignal") SAME_AS("signal");
UCSD_EXPORT sighandler_t ucsd_strict_signal(int, sighandler_t) __asm__("__sysv_signal")
    SAME_AS("sysv_signal");

UCSD_EXPORT int sigaction(int signo, const struct sigaction *action, struct sigaction *old)
{
    /* A libucs that is bound to its own ucs_debug_init() shows itself here, and gets no signal. */
    if (action != NULL && (signo == SIGHUP || ucsd_handlers_is_error_signal(signo)) &&
        ucsd_is_function(action->sa_handler) && ucsd_lifecycle_notice(action->sa_handler)) {
        action = NULL;
    }
    return ucsd_handlers_sigaction(ucsd_next(UCSD_NEXT_SIGACTION), signo, action, old);
}

/* Each of these has flags and rules of its own, so the C library's version does the work. */
static sighandler_t set_through(ucsd_next_t function, int signo, sighandler_t handler)
{
    __typeof__(signal) *next = ucsd_next(function);
    sighandler_t old = next(signo, handler);

    ucsd_handlers_adopt(ucsd_next(UCSD_NEXT_SIGACTION), signo);
    return ucsd_handlers_shown_as(old);
}

UCSD_EXPORT sighandler_t signal(int signo, sighandler_t handler)
{
    return set_through(UCSD_NEXT_SIGNAL, signo, handler);
}

UCSD_EXPORT sighandler_t sysv_signal(int signo, sighandler_t handler)
{
    return set_through(UCSD_NEXT_SYSV_SIGNAL, signo, handler);
}

UCSD_EXPORT sighandler_t sigset(int signo, sighandler_t handler)
{
    return set_through(UCSD_NEXT_SIGSET, signo, handler);
}

/* The C library's version changes a flag of the kernel's action, so that must be the program's. */
UCSD_EXPORT int siginterrupt(int signo, int interrupts)
{
    int (*next)(int, int) = ucsd_next(UCSD_NEXT_SIGINTERRUPT);

    ucsd_handlers_step_aside(signo);
    int result = next(signo, interrupts);
    ucsd_handlers_adopt(ucsd_libc_sigaction, signo);
    return result;
}

UCSD_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    __typeof__(sigaltstack) *next = ucsd_next(UCSD_NEXT_SIGALTSTACK);
    int result = next(stack, old);

    if (result == 0 && old != NULL) {
        ucsd_altstack_hide(old);
    }
    if (result == 0 && stack != NULL) {
        ucsd_altstack_fill_in();
    }
    return result;
}
