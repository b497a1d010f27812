/*
 * The signals that end a rank by default and are no error signals. A launcher tells of such a death
 * vaguely or not at all, so under `run` the rank tells of it first.
 */
#include "base/line_reader.h"
#include "debug/incident.h"
#include "debug/state.h"
#include "protocol/mpi_state.h"
#include "protocol/torchrun.h"
#include "signal/death.h"
#include "signal/handlers.h"
#include "signal/mask.h"

#include <poll.h>

/* The kernel sends these for a terminal. */
#define TERMINAL_SIGNALS                                                                           \
    (UCSD_SIGNAL_BIT(SIGHUP) | UCSD_SIGNAL_BIT(SIGINT) | UCSD_SIGNAL_BIT(SIGQUIT))

/* These ask a process to end. Its handler may tidy up and then raise the signal again. */
#define REQUEST_SIGNALS                                                                            \
    (TERMINAL_SIGNALS | UCSD_SIGNAL_BIT(SIGTERM) | UCSD_SIGNAL_BIT(SIGUSR1) |                      \
     UCSD_SIGNAL_BIT(SIGUSR2) | UCSD_SIGNAL_BIT(SIGALRM) | UCSD_SIGNAL_BIT(SIGXCPU))

/* These follow from what the process did. Profilers' and real-time signals are left alone. */
#define DEED_SIGNALS                                                                               \
    (UCSD_SIGNAL_BIT(SIGPIPE) | UCSD_SIGNAL_BIT(SIGXFSZ) | UCSD_SIGNAL_BIT(SIGTRAP) |              \
     UCSD_SIGNAL_BIT(SIGSYS) | UCSD_SIGNAL_BIT(SIGVTALRM))

/* The first death makes a launcher kill the rest, so each rank leaves the slower ones some time. */
#define STAY_FACTOR 5
#define STAY_MIN    300
#define STAY_MAX    950

static ucsd_time_t interrupted_at;

static ucsd_sigset_t choose_signals(void)
{
    bool is_wanted = ucsd_state.token[0] != '\0' && ucsd_state.identity.in_job &&
                     ucsd_state.config.handle_errors != 0;

    return is_wanted ? REQUEST_SIGNALS | DEED_SIGNALS : 0;
}

/* Wrappers and helpers have a rank's variables too, and SIGPIPE is the normal end of many. */
static bool is_rank(void)
{
    static ucsd_line_reader_t reader; /* too large for a program's alternate stack */
    static bool is_reading;
    bool has_layer = false;

    if (ucsd_getpid() != ucsd_state.identity.pid) {
        return false;
    }
    if (ucsd_is_worker(ucsd_state.identity.pid)) {
        return true;
    }
    while (__atomic_exchange_n(&is_reading, true, __ATOMIC_ACQ_REL)) {
        syscall(SYS_sched_yield);
    }

    UCSD_AUTO(ucsd_fd_cleanup) int maps = ucsd_open("/proc/thread-self/maps");
    ucsd_line_reader_init(&reader, maps);
    for (const char *line; !has_layer && (line = ucsd_line_reader_next(&reader)) != NULL;) {
        has_layer = strstr(line, "memfd:" UCSD_MPI_STATE_NAME) != NULL;
    }
    UCSD_STORE(is_reading, false);
    return has_layer;
}

/* Then the launcher is gone, and nobody would read a report or release the rank. */
static bool is_stderr_closed(void)
{
    struct pollfd stream = {.fd = STDERR_FILENO};

    return syscall(SYS_ppoll, &stream, 1, &(struct timespec){0}, NULL, 0) > 0;
}

static bool is_own_doing(const siginfo_t *info, bool was_handled)
{
    ucsd_sigset_t signal = UCSD_SIGNAL_BIT(info->si_signo);

    if (!ucsd_signal_was_sent(info)) {
        return (signal & TERMINAL_SIGNALS) == 0;
    }
    return info->si_pid == ucsd_getpid() && !(was_handled && (signal & REQUEST_SIGNALS) != 0);
}

static void sleep_until(ucsd_time_t deadline)
{
    int never = 0;

    while (ucsd_now() < deadline) {
        ucsd_futex_wait(&never, 0, deadline);
    }
}

static void tell_interruption(const siginfo_t *info, const ucontext_t *context)
{
    ucsd_time_t began = ucsd_now();
    ucsd_time_t first = 0;

    /* A scheduler and a launcher may each send a signal, and another thread gets the second. */
    if (!UCSD_SWAP_IF(interrupted_at, first, began)) {
        sleep_until(first + STAY_MAX);
        return;
    }

    ucsd_death_claim_exit(began + STAY_MAX + UCSD_SECOND);
    ucsd_incident_interrupted(info, context);

    ucsd_time_t stay = UCSD_MAX((ucsd_now() - began) * STAY_FACTOR, STAY_MIN);
    sleep_until(began + UCSD_MIN(stay, STAY_MAX));
}

static void on_signal(const siginfo_t *info, ucontext_t *context, bool was_handled)
{
    /* No handler of the program would have run after this signal. */
    ucsd_change_mask(SIG_BLOCK, UCSD_ALL_SIGNALS & ~UCSD_SIGNAL_BIT(UCSD_PARK_SIGNAL));
    if (!is_rank() || is_stderr_closed()) {
        return;
    }
    if (is_own_doing(info, was_handled)) {
        ucsd_incident_fatal_signal(info, context);
    } else if (ucsd_is_heard()) {
        tell_interruption(info, context);
    }
}

__attribute__((constructor)) static void watch_ending_signals(void)
{
    static const ucsd_ending_hooks_t hooks = {choose_signals, on_signal};

    ucsd_handlers_watch_endings(&hooks);
}
