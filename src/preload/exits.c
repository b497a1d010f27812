/*
 * The ways in which a program ends itself. Each looks for a fault that the program has caught and
 * is now giving up on, reports the exit of a rank that fails, and then does what it was asked.
 *
 * They have other names in C, without "noreturn", so that they can end in a tail call and leave no
 * frame of ours under the program's atexit handlers or in its core file.
 */
#include "debug/clues.h"
#include "debug/incident.h"
#include "debug/state.h"
#include "preload/dl_error.h"
#include "preload/next.h"
#include "preload/rank.h"
#include "protocol/torchrun.h"
#include "signal/caught.h"
#include "signal/death.h"
#include "signal/handlers.h"
#include "signal/mask.h"

#include <stdio.h>
#include <stdlib.h>

UCSD_EXPORT void ucsd_exit(int status) __asm__("exit");
UCSD_EXPORT void ucsd_quick_exit(int status) __asm__("quick_exit");
UCSD_EXPORT void ucsd_exit_at_once(int status) __asm__("_exit");
UCSD_EXPORT void ucsd_exit_at_once_c99(int status) __asm__("_Exit") __attribute__((alias("_exit")));
UCSD_EXPORT void ucsd_abort(void) __asm__("abort");

/* What C++ registers the destructor of a thread_local with. */
int ucsd_at_thread_exit(void (*function)(void *), void *arg,
                        void *module) __asm__("__cxa_thread_atexit_impl");

/* ---- With a status ---- */

/* How far an exit has come. */
typedef enum {
    BEFORE_HANDLERS, /* of exit(); one of them may still finalize */
    AFTER_HANDLERS,
    BEFORE_QUICK_HANDLERS,
    WITHOUT_HANDLERS
} stage_t;

static const ucsd_mpi_state_t *mpi;
static pid_t rank_pid; /* of the process that has started MPI; its children are no ranks */

static bool is_failure(int status, stage_t stage)
{
    bool has_peers = ucsd_state.identity.size != 1;

    if (status != 0) {
        return ucsd_state.identity.in_job || ucsd_is_heard();
    }
    return has_peers && !mpi->is_finalized &&
           (stage == AFTER_HANDLERS || stage == WITHOUT_HANDLERS);
}

/* A signal is blocked while its handler runs. The exit is then an answer, and must not wait. */
static bool was_told_to_end(void)
{
    return (ucsd_change_mask(SIG_BLOCK, 0) &
            (UCSD_SIGNAL_BIT(SIGTERM) | UCSD_SIGNAL_BIT(SIGINT))) != 0;
}

/* exit() would do this in a moment, and while the rank is held, another's end may get it killed. */
static void flush_output(stage_t stage)
{
    UCSD_KEEP_ERRNO();

    if (stage == AFTER_HANDLERS) {
        fcloseall(); /* in glibc this is exit()'s own last step, which closes nothing */
    } else if (stage == BEFORE_HANDLERS && ftrylockfile(stdout) == 0) {
        fflush_unlocked(stdout);
        funlockfile(stdout);
    }
}

static UCSD_NOINLINE void report_exit(int status, stage_t stage, const char *cause)
{
    static const char *const calls[] = {[BEFORE_HANDLERS] = "exit",
                                        [AFTER_HANDLERS] = "exit",
                                        [BEFORE_QUICK_HANDLERS] = "quick_exit",
                                        [WITHOUT_HANDLERS] = "_exit"};
    ucontext_t here = {0};

    flush_output(stage);
    getcontext(&here);
    ucsd_incident_rank_exit(status, calls[stage], cause, &here);
}

static void before_rank_exit(int status, stage_t stage)
{
    if (ucsd_incident_has_failed() || !is_failure(status, stage)) {
        return;
    }
    if (status == 0) {
        ucsd_incident_giving_up("exited without MPI_Finalize", UCSD_ENDS_LATER);
    }
    if (ucsd_state.config.handle_errors != 0 && !was_told_to_end()) {
        report_exit(status, stage,
                    mpi->is_finalized ? UCSD_CAUSE_EXIT_STATUS : UCSD_CAUSE_NO_FINALIZE);
    } else if (!mpi->is_finalized && (stage == AFTER_HANDLERS || stage == WITHOUT_HANDLERS)) {
        ucsd_incident_tell_leaving();
    }
}

static UCSD_NOINLINE void report_worker_exit(int status, stage_t stage)
{
    ucontext_t here = {0};
    char message[16];

    flush_output(stage);
    ucsd_format(message, sizeof(message), "status %d", status);
    getcontext(&here);
    ucsd_incident_exit(status, NULL, message, &here);
}

/* A worker of torchrun never starts MPI, and any other rank may fail before it does. */
static void before_failure_without_mpi(int status, stage_t stage)
{
    if (!ucsd_state.identity.in_job || ucsd_getpid() != ucsd_state.identity.pid ||
        ucsd_incident_has_failed() || was_told_to_end()) {
        return;
    }
    if (ucsd_is_worker(ucsd_getpid())) {
        report_worker_exit(status, stage);
    } else if (ucsd_is_rank_before_init()) {
        report_exit(status, stage, UCSD_CAUSE_BEFORE_INIT);
    }
}

static UCSD_NOINLINE void before_exit(int status, stage_t stage)
{
    UCSD_KEEP_ERRNO();

    /*
     * A program that exits with 0 has succeeded by its own account. A child that catches a fault
     * and exits is how healthy programs try an instruction or an address.
     */
    status &= 0xff;
    if (status != 0 && ucsd_caught_any() && ucsd_getpid() == ucsd_state.identity.pid) {
        char deed[32];

        ucsd_format(deed, sizeof(deed), "exited with status %d", status);
        ucsd_incident_giving_up(deed,
                                stage == WITHOUT_HANDLERS ? UCSD_ENDS_AT_ONCE : UCSD_ENDS_LATER);
    }
    if (UCSD_LOAD(rank_pid) != 0 && rank_pid == ucsd_getpid()) {
        before_rank_exit(status, stage);
    } else if (status != 0) {
        before_failure_without_mpi(status, stage);
    }
    ucsd_death_hold_exit();
}

static void exit_through(ucsd_next_t function, int status, stage_t stage)
{
    void (*next)(int) = ucsd_next(function);

    before_exit(status, stage);
    next(status);
}

void ucsd_exit(int status)
{
    exit_through(UCSD_NEXT_EXIT, status, BEFORE_HANDLERS);
}

void ucsd_quick_exit(int status)
{
    exit_through(UCSD_NEXT_QUICK_EXIT, status, BEFORE_QUICK_HANDLERS);
}

void ucsd_exit_at_once(int status)
{
    exit_through(UCSD_NEXT_EXIT_AT_ONCE, status, WITHOUT_HANDLERS);
}

/* The C library calls its own exit() directly: after main(), and in err() and error(). */
static void before_handlers(int status, void *arg)
{
    (void)arg;
    before_exit(status, BEFORE_HANDLERS);
}

/* exit() runs a thread's destructors first, and then the handler that was registered last. */
static void become_first_handler(void *arg)
{
    on_exit(before_handlers, arg);
}

static void after_handlers(int status, void *arg)
{
    (void)arg;
    before_exit(status, AFTER_HANDLERS);
}

static void after_quick_handlers(void)
{
    before_exit(0, WITHOUT_HANDLERS); /* any other status was reported before them */
}

/* What is registered before main() starts runs after the destructors of all libraries. */
__attribute__((constructor)) static void watch_exits(void)
{
    on_exit(after_handlers, NULL);
    at_quick_exit(after_quick_handlers);
}

void ucsd_watch_rank(const ucsd_mpi_state_t *state)
{
    UCSD_KEEP_ERRNO();
    UCSD_KEEP_DL_ERROR();
    bool is_first = __atomic_exchange_n(&mpi, state, __ATOMIC_ACQ_REL) == NULL;

    UCSD_STORE(rank_pid, ucsd_getpid());
    if (is_first && ucsd_state.config.handle_errors != 0) {
        ucsd_at_thread_exit(become_first_handler, NULL, &rank_pid);
        ucsd_clues_start();
        ucsd_watch_stdio();
        ucsd_watch_mishaps();
    }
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
