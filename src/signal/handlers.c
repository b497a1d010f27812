#include "signal/handlers.h"

#include "signal/actions.h"
#include "signal/caught.h"
#include "signal/death.h"
#include "signal/mask.h"

/* By default these are ignored, or only stop the process. */
#define HARMLESS_SIGNALS                                                                           \
    (UCSD_SIGNAL_BIT(SIGCHLD) | UCSD_SIGNAL_BIT(SIGCONT) | UCSD_SIGNAL_BIT(SIGURG) |               \
     UCSD_SIGNAL_BIT(SIGWINCH) | UCSD_SIGNAL_BIT(SIGSTOP) | UCSD_SIGNAL_BIT(SIGTSTP) |             \
     UCSD_SIGNAL_BIT(SIGTTIN) | UCSD_SIGNAL_BIT(SIGTTOU))

static const ucsd_signal_hooks_t *hooks;
static ucsd_sigset_t error_signals;
static ucsd_sigset_t debug_signals;
static bool is_hidden = true;

static const ucsd_ending_hooks_t *ending_hooks;
static ucsd_sigset_t ending_signals;
static ucsd_sigset_t handled_endings; /* the program has had a handler for these */

/* The user has asked for the debug signal, so it is ours even if it was ignored or handled. */
static sighandler_t displaced_by_debug_signal;

static bool is_in(ucsd_sigset_t signals, int signo)
{
    return signo > 0 && signo <= UCSD_SIGNAL_MAX && (signals & UCSD_SIGNAL_BIT(signo)) != 0;
}

bool ucsd_handlers_is_error_signal(int signo)
{
    return is_in(UCSD_LOAD(error_signals), signo);
}

static bool is_debug_signal(int signo)
{
    return is_in(UCSD_LOAD(debug_signals), signo);
}

bool ucsd_handlers_is_taken(int signo)
{
    return ucsd_handlers_is_error_signal(signo) || is_debug_signal(signo);
}

static bool is_ending_signal(int signo)
{
    return is_in(UCSD_LOAD(ending_signals), signo) && !ucsd_handlers_is_taken(signo);
}

static bool is_wrapped(int signo)
{
    return ucsd_handlers_is_taken(signo) || is_ending_signal(signo);
}

static sighandler_t kernel_handler(int signo)
{
    ucsd_kernel_action_t action = {0};

    ucsd_kernel_sigaction(signo, NULL, &action);
    return (sighandler_t)(void *)action.handler;
}

bool ucsd_handlers_would_kill(int signo)
{
    if (!is_in(~HARMLESS_SIGNALS, signo)) {
        return false;
    }

    sighandler_t handler = kernel_handler(signo);
    const ucsd_stand_in_t *stand_in = ucsd_stand_in_at(handler);
    if (stand_in == NULL) {
        return handler == SIG_DFL;
    }
    return stand_in->role == UCSD_STAND_IN_PRECEDES ||
           (stand_in->role == UCSD_STAND_IN_REPLACES && !is_debug_signal(signo));
}

/* ---- Setting actions ---- */

static bool is_replaced(int signo, sighandler_t handler)
{
    if (handler == SIG_DFL || (is_debug_signal(signo) && handler == displaced_by_debug_signal)) {
        return true;
    }
    if (handler == SIG_IGN) {
        return false;
    }

    /* A handler that restores an action may have little stack, and the hook may need much. */
    const ucsd_stand_in_t *known = ucsd_stand_in_for(handler);
    return known != NULL ? known->role == UCSD_STAND_IN_REPLACES : hooks->is_crash_printer(handler);
}

static void wrap_ending(int signo, struct sigaction *action, bool has_restorer)
{
    if (action->sa_handler == SIG_DFL) {
        ucsd_action_wrap(action, UCSD_STAND_IN_PRECEDES, has_restorer);
    } else if (action->sa_handler != SIG_IGN) {
        __atomic_fetch_or(&handled_endings, UCSD_SIGNAL_BIT(signo), __ATOMIC_ACQ_REL);
    }
}

static void wrap(int signo, struct sigaction *action, ucsd_stand_in_role_t for_handler,
                 bool has_restorer)
{
    ucsd_action_unwrap(action); /* whoever bypasses us may have saved a stand-in */
    if (is_ending_signal(signo)) {
        wrap_ending(signo, action, has_restorer);
    } else if (is_replaced(signo, action->sa_handler)) {
        ucsd_action_wrap(action, UCSD_STAND_IN_REPLACES, has_restorer);
    } else if (action->sa_handler != SIG_IGN && ucsd_handlers_is_error_signal(signo)) {
        ucsd_action_wrap(action, for_handler, has_restorer);
    }
}

static UCSD_NOINLINE void adopt(ucsd_sigaction_t *next, int signo, ucsd_stand_in_role_t for_handler)
{
    UCSD_KEEP_ERRNO();
    struct sigaction action;

    if (!is_wrapped(signo) || next(signo, NULL, &action) != 0 ||
        (ucsd_stand_in_at(action.sa_handler) != NULL && (action.sa_flags & SA_SIGINFO) != 0)) {
        return;
    }

    sighandler_t found = action.sa_handler;
    wrap(signo, &action, for_handler, ucsd_arch_has_restorer(&action));
    if (ucsd_stand_in_at(action.sa_handler) == NULL) {
        return;
    }

    /* If another thread has set an action in the meantime, that one stands. */
    struct sigaction old;
    if (next(signo, &action, &old) == 0 && old.sa_handler != found) {
        next(signo, &old, NULL);
    }
}

void ucsd_handlers_adopt(ucsd_sigaction_t *next, int signo)
{
    adopt(next, signo, UCSD_STAND_IN_FORWARDS);
}

sighandler_t ucsd_handlers_shown_as(sighandler_t handler)
{
    const ucsd_stand_in_t *stand_in = ucsd_stand_in_at(handler);

    if (stand_in == NULL || (stand_in->role == UCSD_STAND_IN_REPLACES &&
                             stand_in->handler == NULL && !UCSD_LOAD(is_hidden))) {
        return handler;
    }
    return (sighandler_t)(void *)stand_in->handler;
}

int ucsd_handlers_sigaction(ucsd_sigaction_t *next, int signo, const struct sigaction *action,
                            struct sigaction *old)
{
    struct sigaction wrapped;

    if (action != NULL && is_wrapped(signo)) {
        wrapped = *action;
        wrap(signo, &wrapped, UCSD_STAND_IN_FORWARDS, true);
        action = &wrapped;
    }

    int result = next(signo, action, old);
    if (result == 0 && old != NULL && ucsd_handlers_shown_as(old->sa_handler) != old->sa_handler) {
        ucsd_action_unwrap(old);
    }
    return result;
}

void ucsd_handlers_stop_hiding(void)
{
    UCSD_STORE(is_hidden, false);
}

static void take_endings(void)
{
    ucsd_sigset_t signals = hooks != NULL && ending_hooks != NULL ? ending_hooks->signals() : 0;

    UCSD_STORE(ending_signals, signals);
    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        if (is_ending_signal(signo)) {
            ucsd_handlers_adopt(ucsd_libc_sigaction, signo);
        }
    }
}

void ucsd_handlers_watch_endings(const ucsd_ending_hooks_t *new_hooks)
{
    ending_hooks = new_hooks;
    take_endings();
}

/* This goes straight to the C library: UCX's libucs_signal would refuse us our own signals. */
void ucsd_handlers_install(const ucsd_signal_hooks_t *new_hooks, ucsd_sigset_t errors,
                           int debug_signo)
{
    hooks = new_hooks;
    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        if (ucsd_handlers_is_taken(signo)) {
            continue;
        }
        if (is_ending_signal(signo)) {
            ucsd_handlers_remove(UCSD_SIGNAL_BIT(signo));
        }
        if (is_in(errors, signo)) {
            __atomic_fetch_or(&error_signals, UCSD_SIGNAL_BIT(signo), __ATOMIC_ACQ_REL);
        } else if (signo == debug_signo) {
            displaced_by_debug_signal = kernel_handler(signo);
            __atomic_fetch_or(&debug_signals, UCSD_SIGNAL_BIT(signo), __ATOMIC_ACQ_REL);
        }

        /* If we were loaded late, the owner of a handler that is there already does not call us. */
        adopt(ucsd_libc_sigaction, signo, UCSD_STAND_IN_WATCHES);
    }
    take_endings();
}

void ucsd_handlers_step_aside(int signo)
{
    UCSD_KEEP_ERRNO();
    struct sigaction action;

    if (ucsd_libc_sigaction(signo, NULL, &action) == 0 &&
        ucsd_stand_in_at(action.sa_handler) != NULL) {
        ucsd_action_unwrap(&action);
        ucsd_libc_sigaction(signo, &action, NULL);
    }
}

void ucsd_handlers_remove(ucsd_sigset_t signals)
{
    __atomic_fetch_and(&error_signals, ~signals, __ATOMIC_ACQ_REL);
    __atomic_fetch_and(&debug_signals, ~signals, __ATOMIC_ACQ_REL);
    __atomic_fetch_and(&ending_signals, ~signals, __ATOMIC_ACQ_REL);
    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        if (is_in(signals, signo)) {
            ucsd_handlers_step_aside(signo);
        }
    }
}

/* ---- Receiving signals ---- */

static void fail(const siginfo_t *info, ucontext_t *context)
{
    if (ucsd_handlers_is_error_signal(info->si_signo)) {
        hooks->on_error(info, context);
    }
}

/* A handler that has got our address behind our back may call it with only the first argument. */
static UCSD_NOINLINE UCSD_NORETURN void fail_without_details(int signo)
{
    siginfo_t info = ucsd_raised_signal(signo);
    ucontext_t here;

    getcontext(&here);
    fail(&info, &here);
    ucsd_die_now(&info);
}

static UCSD_NOINLINE void replace_default_action(int signo, siginfo_t *info, ucontext_t *context)
{
    UCSD_KEEP_ERRNO();
    bool has_details = ucsd_is_readable((uint64_t)info) && info->si_signo == signo &&
                       ucsd_is_readable((uint64_t)context);

    if (ucsd_death_is_reentry(has_details ? info : NULL)) {
        return;
    }
    if (is_debug_signal(signo)) {
        if (has_details) {
            hooks->on_debug_signal(info, context);
        }
        return;
    }
    if (!has_details) {
        fail_without_details(signo);
    }

    fail(info, context);

    /* If another handler has called us, that one may never return to the kernel. */
    if (!ucsd_handlers_would_kill(signo)) {
        ucsd_die_now(info);
    }
    ucsd_die_on_return(info, context);
}

static UCSD_NOINLINE void precede_default_action(int signo, siginfo_t *info, ucontext_t *context)
{
    UCSD_KEEP_ERRNO();

    /* A handler that has got our address behind our back would not have called SIG_DFL. */
    if (!ucsd_handlers_would_kill(signo) || ucsd_death_is_reentry(info)) {
        return;
    }
    if (is_ending_signal(signo)) {
        ending_hooks->on_signal(info, context, is_in(UCSD_LOAD(handled_endings), signo));
    }
    ucsd_die_on_return(info, context);
}

/* A handler may give up by restoring the default action. */
static void step_in_if_default(int signo)
{
    UCSD_KEEP_ERRNO();

    if (kernel_handler(signo) == SIG_DFL) {
        ucsd_handlers_adopt(ucsd_libc_sigaction, signo);
    }
}

/* For SA_RESETHAND the kernel has restored the default action, but has kept the flag that we added.
 */
static void step_in_after_reset(int signo, const ucsd_stand_in_t *stand_in)
{
    UCSD_KEEP_ERRNO();
    ucsd_kernel_action_t action;

    if ((stand_in->flags & SA_SIGINFO) == 0 && ucsd_kernel_sigaction(signo, NULL, &action) &&
        action.handler == NULL) {
        action.flags &= ~(unsigned long)SA_SIGINFO;
        ucsd_kernel_sigaction(signo, &action, NULL);
    }
    step_in_if_default(signo);
}

/* A plug-in may be unloaded and leave its handler set. Calling that would kill us in silence. */
static bool is_unmapped(const ucsd_stand_in_t *stand_in)
{
    UCSD_KEEP_ERRNO();
    unsigned char residence;

    return syscall(SYS_mincore, ucsd_page_of((uint64_t)stand_in->handler), 1L, &residence) != 0 &&
           errno == ENOMEM;
}

/* Returns whether the program's handler is to run. */
static UCSD_NOINLINE bool prepare_for_handler(int signo, siginfo_t *info, ucontext_t *context,
                                              const ucsd_stand_in_t *stand_in)
{
    bool is_from_kernel = info == ucsd_arch_frame_info(context);

    if (ucsd_death_is_reentry(is_from_kernel ? info : NULL)) {
        return false;
    }
    if (is_from_kernel && signo == SIGSEGV && is_unmapped(stand_in)) {
        replace_default_action(signo, info, context);
        return false;
    }
    if (is_from_kernel) {
        ucsd_caught_note(info, context);
    }
    if ((stand_in->flags & SA_RESETHAND) != 0) {
        step_in_after_reset(signo, stand_in);
    }
    return true;
}

void ucsd_handlers_receive(int signo, siginfo_t *info, void *context,
                           const ucsd_stand_in_t *stand_in)
{
    ucsd_arch_clear_trap_flags();
    if (stand_in->role == UCSD_STAND_IN_REPLACES) {
        replace_default_action(signo, info, context);
        return;
    }
    if (stand_in->role == UCSD_STAND_IN_PRECEDES) {
        precede_default_action(signo, info, context);
        return;
    }
    if (!prepare_for_handler(signo, info, context, stand_in)) {
        return;
    }
    if (stand_in->role == UCSD_STAND_IN_WATCHES) {
        stand_in->handler(signo, info, context);
        step_in_if_default(signo);
        return;
    }

    /* A tail call: the handler has all of its stack, and finds no frame of ours on it. */
    stand_in->handler(signo, info, context);
}
