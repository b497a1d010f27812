/* How Linux passes a system call in registers: x8 is the number, and x0 on the arguments. */
#include "arch/aarch64/instruction.h"

long ucsd_arch_syscall_result(const ucsd_kernel_regs_t *kernel)
{
    return (long)kernel->regs[0];
}

void ucsd_arch_syscall_set_result(ucsd_kernel_regs_t *kernel, long result)
{
    kernel->regs[0] = (uint64_t)result;
}

/* The kernel has decided before the stop not to restart the call, so that is left to us. */
void ucsd_arch_syscall_restart(ucsd_kernel_regs_t *kernel, const ucsd_syscall_t *call)
{
    ucsd_arch_syscall_replace(kernel, call);
}

void ucsd_arch_syscall_replace(ucsd_kernel_regs_t *kernel, const ucsd_syscall_t *call)
{
    kernel->pc -= UCSD_A64_SIZE;
    kernel->regs[UCSD_AARCH64_X8] = (uint64_t)call->number;
    for (size_t i = 0; i < UCSD_COUNT(call->args); i++) {
        kernel->regs[i] = call->args[i];
    }
}

void ucsd_arch_regs_add_arguments(const ucsd_syscall_t *call, ucsd_regs_t *regs)
{
    for (unsigned i = 0; i < UCSD_COUNT(call->args); i++) {
        ucsd_regs_set(regs, i, call->args[i]);
    }
}
