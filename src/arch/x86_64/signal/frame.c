/* The kernel's rt_sigframe: a return address, its own shorter ucontext, then the siginfo. */
#include "arch/signal.h"

#define KERNEL_CONTEXT_SIZE (offsetof(ucontext_t, uc_sigmask) + sizeof(ucsd_sigset_t))

const unsigned long ucsd_arch_spare_context_flag = UCSD_BIT(62);

const ucontext_t *ucsd_arch_frame_context(uint64_t sp)
{
    return (const ucontext_t *)sp;
}

const siginfo_t *ucsd_arch_frame_info(const ucontext_t *context)
{
    return (const siginfo_t *)((uintptr_t)context + KERNEL_CONTEXT_SIZE);
}
