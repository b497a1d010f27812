/*
 * The kernel's rt_sigframe: the siginfo, then the ucontext. A handler returns through the vDSO, so
 * an action needs no restorer.
 */
#include "arch/signal.h"

const unsigned long ucsd_arch_spare_context_flag = UCSD_BIT(62);

const ucontext_t *ucsd_arch_frame_context(uint64_t sp)
{
    return (const ucontext_t *)(sp + sizeof(siginfo_t));
}

const siginfo_t *ucsd_arch_frame_info(const ucontext_t *context)
{
    return (const siginfo_t *)((uintptr_t)context - sizeof(siginfo_t));
}

/* A program cannot turn on any check that a handler would fail. */
void ucsd_arch_clear_trap_flags(void)
{
}

bool ucsd_arch_add_restorer(ucsd_kernel_action_t *action)
{
    (void)action;
    return true;
}

bool ucsd_arch_has_restorer(const struct sigaction *action)
{
    (void)action;
    return true;
}

void ucsd_arch_remove_restorer(struct sigaction *action)
{
    (void)action;
}
