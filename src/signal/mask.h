/* Signal masks as the kernel sees them; glibc's calls leave out the two signals that it uses. */
#ifndef UCSD_SIGNAL_MASK_H
#define UCSD_SIGNAL_MASK_H

#include "arch/signal.h"
#include "base/sys.h"

#define UCSD_ALL_SIGNALS UINT64_MAX

/** glibc's other name for sigaction(), which nobody interposes. */
int ucsd_libc_sigaction(int signo, const struct sigaction *action,
                        struct sigaction *old) __asm__("__sigaction");

/** Like sigprocmask, and returns the mask as it was. */
static inline ucsd_sigset_t ucsd_change_mask(int how, ucsd_sigset_t mask)
{
    ucsd_sigset_t old = 0;

    syscall(SYS_rt_sigprocmask, how, &mask, &old, sizeof(mask));
    return old;
}

static inline bool ucsd_kernel_sigaction(int signo, const ucsd_kernel_action_t *action,
                                         ucsd_kernel_action_t *old)
{
    return syscall(SYS_rt_sigaction, signo, action, old, sizeof(ucsd_sigset_t)) == 0;
}

static inline void ucsd_restore_default_action(int signo)
{
    ucsd_kernel_sigaction(signo, &(ucsd_kernel_action_t){0}, NULL);
}

#endif
