/*
 * The ways in which a program ends itself. Each looks for a fault that the program has caught and
 * is now giving up on, and then does what it was asked.
 *
 * They have other names in C, without "noreturn", so that they can end in a tail call and leave no
 * frame of ours under the program's atexit handlers or in its core file.
 */
#include "debug/incident.h"
#include "debug/state.h"
#include "preload/next.h"
#include "signal/caught.h"
#include "signal/death.h"
#include "signal/handlers.h"
#include "signal/mask.h"

#include <stdlib.h>

UCSD_EXPORT void ucsd_exit(int status) __asm__("exit");
UCSD_EXPORT void ucsd_quick_exit(int status) __asm__("quick_exit");
UCSD_EXPORT void ucsd_exit_at_once(int status) __asm__("_exit");
UCSD_EXPORT void ucsd_exit_at_once_c99(int status) __asm__("_Exit") __attribute__((alias("_exit")));
UCSD_EXPORT void ucsd_abort(void) __asm__("abort");

/* ---- With a status ---- */

static UCSD_NOINLINE void before_exit(int status, ucsd_ending_t ending)
{
    /*
     * A program that exits with 0 has succeeded by its own account. A child that catches a fault
     * and exits is how healthy programs try an instruction or an address.
     */
    if ((status & 0xff) != 0 && ucsd_caught_any() && ucsd_getpid() == ucsd_state.identity.pid) {
        char deed[32];

        ucsd_format(deed, sizeof(deed), "exited with status %d", status & 0xff);
        ucsd_incident_giving_up(deed, ending);
    }
    ucsd_death_hold_exit();
}

static void exit_through(ucsd_next_t function, int status, ucsd_ending_t ending)
{
    void (*next)(int) = ucsd_next(function);

    before_exit(status, ending);
    next(status);
}

void ucsd_exit(int status)
{
    exit_through(UCSD_NEXT_EXIT, status, UCSD_ENDS_LATER);
}

void ucsd_quick_exit(int status)
{
    exit_through(UCSD_NEXT_QUICK_EXIT, status, UCSD_ENDS_LATER);
}

void ucsd_exit_at_once(int status)
{
    exit_through(UCSD_NEXT_EXIT_AT_ONCE, status, UCSD_ENDS_AT_ONCE);
}

/* The C library calls its own exit() directly: after main(), and in err() and error(). */
static void on_any_exit(int status, void *arg)
{
    (void)arg;
    before_exit(status, UCSD_ENDS_LATER);
}

__attribute__((constructor)) static void watch_exits(void)
{
    on_exit(on_any_exit, NULL);
}

/* ---- By a signal ---- */

/*
 * Our handler would find the caught fault too, but its frame may not fit beside the first one on a
 * small alternate stack, and kill() may send the signal to another thread.
 */
static UCSD_NOINLINE void before_signal(int signo, const char *deed, bool unblocks)
{
    if (!ucsd_caught_any() || !ucsd_handlers_would_kill(signo)) {
        return;
    }

    bool is_blocked = !unblocks && (ucsd_change_mask(SIG_BLOCK, 0) & UCSD_SIGNAL_BIT(signo)) != 0;
    if (ucsd_incident_giving_up(deed, is_blocked ? UCSD_ENDS_LATER : UCSD_ENDS_AT_ONCE) &&
        !is_blocked) {
        siginfo_t info = ucsd_raised_signal(signo);

        ucsd_die_now(&info);
    }
}

void ucsd_abort(void)
{
    void (*next)(void) = ucsd_next(UCSD_NEXT_ABORT);

    before_signal(SIGABRT, "aborted", true);
    next();
}

UCSD_EXPORT int raise(int signo)
{
    __typeof__(raise) *next = ucsd_next(UCSD_NEXT_RAISE);

    before_signal(signo, UCSD_DEED_RAISED, false);
    return next(signo);
}

UCSD_EXPORT int kill(pid_t pid, int signo)
{
    __typeof__(kill) *next = ucsd_next(UCSD_NEXT_KILL);

    if (pid == ucsd_getpid()) {
        before_signal(signo, UCSD_DEED_RAISED, false);
    }
    return next(pid, signo);
}
