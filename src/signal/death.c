#include "signal/death.h"

#include "signal/mask.h"
#include "signal/turn.h"
#include "signal/valgrind.h"

#define NO_TIMER (-1)

static siginfo_t original;
static pid_t dying_thread;
static int timer = NO_TIMER;

static pid_t exiting_thread;
static ucsd_time_t exit_deadline;

siginfo_t ucsd_raised_signal(int signo)
{
    siginfo_t info = {.si_signo = signo, .si_code = SI_TKILL};

    info.si_pid = ucsd_getpid();
    info.si_uid = (uid_t)syscall(SYS_getuid);
    return info;
}

void ucsd_death_begin(const siginfo_t *info)
{
    original = *info;
    timer = NO_TIMER; /* any other was a parent process's */
    UCSD_STORE(dying_thread, ucsd_gettid());
    ucsd_change_mask(SIG_UNBLOCK, UCSD_FAULT_SIGNALS | UCSD_SIGNAL_BIT(info->si_signo));
}

/* The timer sends the original signal again, which interrupts anything and counts as re-entry. */
void ucsd_death_set_deadline(ucsd_time_t deadline)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = original.si_signo};
    struct itimerspec when = {0};

    event._sigev_un._tid = dying_thread;
    if (deadline != UCSD_NEVER) {
        when.it_value = ucsd_time_left(deadline);
    }
    if (timer != NO_TIMER || syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0) {
        syscall(SYS_timer_settime, timer, 0, &when, NULL);
    }
}

bool ucsd_death_is_reentry(const siginfo_t *info)
{
    pid_t dying = UCSD_LOAD(dying_thread);

    if (dying == 0 || dying != ucsd_gettid()) {
        return false;
    }
    if (info == NULL || !ucsd_signal_was_sent(info)) {
        ucsd_die_now(&original);
    }
    return true;
}

/* raise() would replace the fault address with our own pid. */
static void queue_with_default_action(const siginfo_t *info)
{
    ucsd_change_mask(SIG_SETMASK, UCSD_ALL_SIGNALS);
    ucsd_restore_default_action(info->si_signo);
    if (ucsd_under_valgrind ||
        syscall(SYS_rt_tgsigqueueinfo, ucsd_getpid(), ucsd_gettid(), info->si_signo, info) != 0) {
        syscall(SYS_tgkill, ucsd_getpid(), ucsd_gettid(), info->si_signo);
    }
}

void ucsd_die_on_return(const siginfo_t *info, ucontext_t *context)
{
    ucsd_sigset_t all_others = ~UCSD_SIGNAL_BIT(info->si_signo);

    queue_with_default_action(info);
    memcpy(&context->uc_sigmask, &all_others, sizeof(all_others));
}

void ucsd_die_now(const siginfo_t *info)
{
    queue_with_default_action(info);
    ucsd_change_mask(SIG_UNBLOCK, UCSD_SIGNAL_BIT(info->si_signo));

    /* Process 1 of a container cannot signal itself to death. */
    for (;;) {
        syscall(SYS_exit_group, 128 + info->si_signo);
    }
}

void ucsd_death_claim_exit(ucsd_time_t deadline)
{
    UCSD_STORE(exit_deadline, deadline);
    UCSD_STORE(exiting_thread, ucsd_gettid());
}

static bool is_another_thread(pid_t tid)
{
    return tid != 0 && tid != ucsd_gettid() && ucsd_is_own_thread(tid);
}

void ucsd_death_hold_exit(void)
{
    UCSD_KEEP_ERRNO();
    pid_t other;

    while (is_another_thread(other = UCSD_LOAD(dying_thread))) {
        ucsd_futex_wait(&dying_thread, other, UCSD_NEVER);
    }
    while (is_another_thread(other = UCSD_LOAD(exiting_thread)) &&
           ucsd_now() < UCSD_LOAD(exit_deadline)) {
        ucsd_futex_wait(&exiting_thread, other, ucsd_deadline(UCSD_SECOND));
    }
}
