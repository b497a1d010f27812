/* How Linux passes a system call in registers. */
#include "arch/arch.h"

#define SYSCALL_LENGTH 2

/* The kernel's ERESTARTNOHAND, which its headers keep from programs. */
#define RESTART_UNLESS_HANDLED 514

bool ucsd_arch_syscall_ended(pid_t tid, const ucsd_kernel_regs_t *kernel, ucsd_syscall_t *call)
{
    (void)tid;
    *call = (ucsd_syscall_t){
        (long)kernel->orig_rax,
        {kernel->rdi, kernel->rsi, kernel->rdx, kernel->r10, kernel->r8, kernel->r9}};
    return call->number >= 0;
}

long ucsd_arch_syscall_result(const ucsd_kernel_regs_t *kernel)
{
    return (long)kernel->rax;
}

void ucsd_arch_syscall_set_result(ucsd_kernel_regs_t *kernel, long result)
{
    kernel->rax = (uint64_t)result;
}

void ucsd_arch_syscall_restart(ucsd_kernel_regs_t *kernel, const ucsd_syscall_t *call)
{
    (void)call;
    ucsd_arch_syscall_set_result(kernel, -RESTART_UNLESS_HANDLED);
}

void ucsd_arch_syscall_replace(ucsd_kernel_regs_t *kernel, const ucsd_syscall_t *call)
{
    kernel->rip -= SYSCALL_LENGTH;
    kernel->rax = (uint64_t)call->number;
    kernel->rdi = call->args[0];
    kernel->rsi = call->args[1];
    kernel->rdx = call->args[2];
    kernel->r10 = call->args[3];
    kernel->r8 = call->args[4];
    kernel->r9 = call->args[5];
}

void ucsd_arch_regs_add_arguments(const ucsd_syscall_t *call, ucsd_regs_t *regs)
{
    static const uint8_t holders[] = {UCSD_X86_64_RDI, UCSD_X86_64_RSI, UCSD_X86_64_RDX,
                                      UCSD_X86_64_R10, UCSD_X86_64_R8,  UCSD_X86_64_R9};

    for (size_t i = 0; i < UCSD_COUNT(holders); i++) {
        ucsd_regs_set(regs, holders[i], call->args[i]);
    }
}
