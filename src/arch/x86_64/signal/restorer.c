/* A handler returns to a restorer that its action names. Debuggers know glibc's, so we use that. */
#include "arch/signal.h"
#include "base/sys.h"

#define SA_RESTORER 0x04000000

bool ucsd_arch_add_restorer(ucsd_kernel_action_t *action)
{
    ucsd_kernel_action_t other = {0};

    for (int signo = SIGILL; signo <= UCSD_SIGNAL_MAX && other.restorer == NULL; signo++) {
        syscall(SYS_rt_sigaction, signo, NULL, &other, sizeof(other.mask));
    }
    action->flags |= SA_RESTORER;
    action->restorer = other.restorer;
    return other.restorer != NULL;
}

bool ucsd_arch_has_restorer(const struct sigaction *action)
{
    return (action->sa_flags & SA_RESTORER) != 0;
}

void ucsd_arch_remove_restorer(struct sigaction *action)
{
    action->sa_flags &= ~SA_RESTORER;
    action->sa_restorer = NULL;
}
