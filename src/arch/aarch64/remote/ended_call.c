/*
 * Which system call a stopped thread is returning from. The kernel forgets that before the stop,
 * and the result has taken the place of the first argument. But x8 still has the number, and the
 * kernel keeps a copy of the argument, which it gives out at the stops for a call.
 */
#include "arch/aarch64/instruction.h"
#include "remote/linux.h"

#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

/* A signal frame has about 5 KiB, and up to 9 more with the longest vectors. */
#define SIGNAL_FRAME_MAX 16384

/* Of Linux 5.3, which the C library's headers may not know. */
#define GET_SYSCALL_INFO 0x420e
#define INFO_OF_SECCOMP  3

typedef struct {
    uint8_t kind;
    uint32_t arch;
    uint64_t ip, sp, number, args[6];
} syscall_info_t;

/*
 * The kernel goes by the stop's siginfo in what it tells. Giving the thread its call's number back,
 * so that /proc shows the call, will not do: newer kernels then overwrite their copy.
 */
static bool read_first_argument(pid_t tid, uint64_t *argument_p)
{
    siginfo_t at_a_call = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    syscall_info_t info = {0};
    siginfo_t real;

    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &real) != 0 ||
        ptrace(PTRACE_SETSIGINFO, tid, NULL, &at_a_call) != 0) {
        return false;
    }
    syscall(SYS_ptrace, GET_SYSCALL_INFO, tid, sizeof(info), &info);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &real);

    *argument_p = info.args[0];
    return info.kind == INFO_OF_SECCOMP;
}

/*
 * A handler that has interrupted the call returns to the same registers, and the kernel's copy of
 * the argument is then that of rt_sigreturn. The handler's frame still lies below the stack.
 */
static bool may_return_from_handler(int memory, const ucsd_kernel_regs_t *kernel)
{
    const size_t size = offsetof(ucsd_kernel_regs_t, pstate);
    char below[SIGNAL_FRAME_MAX];
    size_t length = sizeof(below);

    while (length > size && !ucsd_read_at(memory, kernel->sp - length, below, length)) {
        length -= sizeof(below) / 16;
    }
    return memmem(below, length, kernel, size) != NULL;
}

bool ucsd_arch_syscall_ended(pid_t tid, const ucsd_kernel_regs_t *kernel, ucsd_syscall_t *call)
{
    UCSD_AUTO(ucsd_fd_cleanup) int memory = ucsd_linux_open(tid, "mem");
    uint32_t instruction;

    call->number = (long)kernel->regs[UCSD_AARCH64_X8];
    memcpy(call->args, kernel->regs, sizeof(call->args));
    return ucsd_read_at(memory, kernel->pc - UCSD_A64_SIZE, &instruction, sizeof(instruction)) &&
           instruction == UCSD_A64_SYSTEM_CALL && call->number >= 0 &&
           !may_return_from_handler(memory, kernel) && read_first_argument(tid, &call->args[0]);
}
