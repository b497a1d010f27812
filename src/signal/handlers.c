#include "signal/handlers.h"

#include "signal/death.h"
#include "signal/mask.h"

static const ucsd_signal_hooks_t *hooks;
static ucsd_sigset_t error_signals;
static ucsd_sigset_t debug_signals;
static struct sigaction previous[UCSD_SIGNAL_MAX + 1];
static pid_t installer;

/* The latest call of a previous handler in this thread, to notice one that calls us back. */
static UCSD_THREAD_LOCAL struct {
    const void *context;
    const void *frame;
} passed_on;

static void handle(int signo, siginfo_t *info, void *context);

static bool is_in(ucsd_sigset_t signals, int signo)
{
    return signo > 0 && signo <= UCSD_SIGNAL_MAX && (signals & UCSD_SIGNAL_BIT(signo)) != 0;
}

static ucsd_sigset_t taken_signals(void)
{
    return UCSD_LOAD(error_signals) | UCSD_LOAD(debug_signals);
}

static bool is_function(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static bool is_printer(const struct sigaction *action)
{
    return is_function(action) && hooks->is_crash_printer(action->sa_handler);
}

static struct sigaction current_action(int signo)
{
    struct sigaction action = {0};

    hooks->sigaction(signo, NULL, &action);
    return action;
}

static void set_ours(int signo, struct sigaction *old)
{
    static const struct sigaction ours = {.sa_sigaction = handle,
                                          .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};

    hooks->sigaction(signo, &ours, old);
}

static void call_previous(int signo, siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = previous[signo];
    ucsd_sigset_t mask;

    if ((action.sa_flags & SA_RESETHAND) != 0) {
        previous[signo].sa_handler = SIG_DFL;
    }
    memcpy(&mask, &action.sa_mask, sizeof(mask));
    if ((action.sa_flags & SA_NODEFER) != 0) {
        ucsd_change_mask(SIG_UNBLOCK, UCSD_SIGNAL_BIT(signo));
    }
    ucsd_change_mask(SIG_BLOCK, mask);
    action.sa_sigaction(signo, info, context);
}

/* Returns whether the program has dealt with the signal. */
static bool offer_to_previous(int signo, siginfo_t *info, ucontext_t *context, const void *frame)
{
    bool is_fault = is_in(UCSD_FAULT_SIGNALS, signo) && info->si_code > 0;

    if (previous[signo].sa_handler == SIG_IGN) {
        return !is_fault; /* the kernel does not let a program ignore a real fault */
    }
    if (previous[signo].sa_handler == SIG_DFL || is_printer(&previous[signo]) ||
        (passed_on.context == context && frame < passed_on.frame)) {
        return false;
    }

    passed_on.context = context;
    passed_on.frame = frame;
    call_previous(signo, info, context);

    /* A handler gives up by restoring the default action, behind our back if we came late. */
    return !is_fault || current_action(signo).sa_handler != SIG_DFL;
}

static void fail(const siginfo_t *info, ucontext_t *context)
{
    if (ucsd_handlers_is_error_signal(info->si_signo)) {
        hooks->on_error(info, context);
    }
}

/* A program that got our address from signal() calls it with only the first argument. */
static UCSD_NOINLINE UCSD_NORETURN void fail_without_details(int signo)
{
    siginfo_t info = {.si_signo = signo, .si_code = SI_TKILL};
    ucontext_t here;

    info.si_pid = ucsd_getpid();
    getcontext(&here);
    fail(&info, &here);
    ucsd_die_now(&info);
}

static void handle(int signo, siginfo_t *info, void *context)
{
    ucsd_arch_clear_trap_flags();

    int saved_errno = errno;
    bool has_details = ucsd_is_readable((uint64_t)info) && info->si_signo == signo &&
                       ucsd_is_readable((uint64_t)context);

    if (ucsd_death_is_reentry(has_details ? info : NULL)) {
        return;
    }
    if (is_in(UCSD_LOAD(debug_signals), signo)) {
        if (has_details) {
            hooks->on_debug_signal(info, context);
        }
        errno = saved_errno;
        return;
    }
    if (!has_details) {
        fail_without_details(signo);
    }

    errno = saved_errno;
    if (!offer_to_previous(signo, info, context, __builtin_frame_address(0))) {
        fail(info, context);
        if (current_action(signo).sa_sigaction != handle) {
            ucsd_die_now(info); /* another handler called us, and may never return to the kernel */
        }
        ucsd_die_on_return(info, context);
    }
}

void ucsd_handlers_install(const ucsd_signal_hooks_t *new_hooks, ucsd_sigset_t errors,
                           int debug_signo)
{
    hooks = new_hooks;
    installer = ucsd_getpid();
    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        if (!is_in(taken_signals(), signo) && (is_in(errors, signo) || signo == debug_signo)) {
            struct sigaction action = current_action(signo);

            if (action.sa_sigaction != handle) {
                previous[signo] = action;
            }
            __atomic_fetch_or(is_in(errors, signo) ? &error_signals : &debug_signals,
                              UCSD_SIGNAL_BIT(signo), __ATOMIC_ACQ_REL);
            set_ours(signo, NULL);
        }
    }
}

void ucsd_handlers_remove(ucsd_sigset_t signals)
{
    signals &= taken_signals();
    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        if (is_in(signals, signo) && current_action(signo).sa_sigaction == handle) {
            hooks->sigaction(signo, &previous[signo], NULL);
        }
    }
    __atomic_fetch_and(&error_signals, ~signals, __ATOMIC_ACQ_REL);
    __atomic_fetch_and(&debug_signals, ~signals, __ATOMIC_ACQ_REL);
}

void ucsd_handlers_reclaim(void)
{
    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        if (is_in(taken_signals(), signo)) {
            struct sigaction action = current_action(signo);

            if (is_printer(&action)) {
                set_ours(signo, NULL);
            }
        }
    }
}

bool ucsd_handlers_is_error_signal(int signo)
{
    return is_in(UCSD_LOAD(error_signals), signo);
}

bool ucsd_handlers_intercept(int signo, const struct sigaction *action, struct sigaction *old)
{
    if (action == NULL || !is_in(taken_signals(), signo)) {
        return false;
    }
    if (is_printer(action)) {
        hooks->sigaction(signo, NULL, old);
        return true;
    }
    if (action->sa_handler == SIG_DFL && ucsd_handlers_is_error_signal(signo)) {
        if (previous[signo].sa_handler != SIG_DFL) {
            /* The child of a vfork() would change its parent's table. */
            if (ucsd_getpid() != installer) {
                return false;
            }
            previous[signo] = *action;
        }
    } else if (action->sa_sigaction != handle) {
        return false;
    }
    set_ours(signo, old); /* with our flags, which signal() would have dropped */
    return true;
}
