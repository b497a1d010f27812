#include "signal/turn.h"

#include "protocol/asks.h"
#include "signal/mask.h"
#include "signal/park.h"

static pid_t owner;
static ucsd_sigset_t owners_mask;
static void (*current_work)(void);
static ucsd_sigset_t work_mask;
static char work_stack[256 * 1024] __attribute__((aligned(16)));

bool ucsd_is_own_thread(pid_t tid)
{
    return syscall(SYS_tgkill, ucsd_getpid(), tid, 0) == 0 || errno != ESRCH;
}

bool ucsd_turn_take(const ucontext_t *context)
{
    pid_t self = ucsd_gettid();

    if (UCSD_LOAD(owner) == self) {
        return false;
    }

    ucsd_sigset_t mask = ucsd_change_mask(SIG_SETMASK, ~UCSD_SIGNAL_BIT(UCSD_PARK_SIGNAL));
    ucsd_park_show_as(context);
    for (pid_t holder = 0; !UCSD_SWAP_IF(owner, holder, self);) {
        if (holder != 0 && ucsd_is_own_thread(holder)) {
            ucsd_futex_wait(&owner, holder, UCSD_NEVER);
            holder = 0;
        }
    }
    ucsd_park_show_as(NULL);
    ucsd_change_mask(SIG_SETMASK, UCSD_ALL_SIGNALS);
    owners_mask = mask;
    return true;
}

void ucsd_turn_give_back(void)
{
    ucsd_sigset_t mask = owners_mask;

    /* Writing to a closed pipe has raised SIGPIPE, which the program did nothing to deserve. */
    ucsd_sigset_t ours = UCSD_SIGNAL_BIT(SIGPIPE) & ~mask;
    syscall(SYS_rt_sigtimedwait, &ours, NULL, &(struct timespec){0}, sizeof(ours));

    UCSD_STORE(owner, 0);
    ucsd_futex_wake(&owner);
    ucsd_change_mask(SIG_SETMASK, mask);
}

/* Off the alternate stack, a new signal would start at its top again, over the frame of ours. */
static void work_without_altstack(void)
{
    stack_t altstack;

    bool had_one = syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, &altstack) == 0 &&
                   (altstack.ss_flags & SS_DISABLE) == 0;
    ucsd_change_mask(SIG_SETMASK, work_mask);
    current_work();
    ucsd_change_mask(SIG_SETMASK, UCSD_ALL_SIGNALS);
    if (had_one) {
        syscall(SYS_sigaltstack, &altstack, NULL);
    }
}

void ucsd_turn_run(void (*work)(void))
{
    ucsd_sigset_t mask = ucsd_change_mask(SIG_SETMASK, UCSD_ALL_SIGNALS);

    current_work = work;
    work_mask = mask;
    ucsd_arch_call_on_stack(work_without_altstack, work_stack + sizeof(work_stack));
    ucsd_change_mask(SIG_SETMASK, mask);
}
