/*
 * Which system call a stopped thread is returning from. The kernel forgets that before the stop,
 * and the result has taken the place of the first argument. But x8 still has the number, and the
 * kernel keeps a copy of the argument, which /proc shows while it believes that a call is under
 * way.
 */
#include "arch/aarch64/instruction.h"
#include "remote/linux.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

/* A signal frame has about 5 KiB, and up to 9 more with the longest vectors. */
#define SIGNAL_FRAME_MAX 16384

static bool access_number(enum __ptrace_request request, pid_t tid, int *number_p)
{
    return ptrace(request, tid, (long)NT_ARM_SYSTEM_CALL,
                  &(struct iovec){number_p, sizeof(*number_p)}) == 0;
}

static bool read_first_argument(pid_t tid, int number, uint64_t *argument_p)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_linux_open(tid, "syscall");
    char line[256] = "";
    char *rest;
    int before;

    if (!access_number(PTRACE_GETREGSET, tid, &before) ||
        !access_number(PTRACE_SETREGSET, tid, &number)) {
        return false;
    }
    ucsd_read_all(fd, line, sizeof(line) - 1);
    access_number(PTRACE_SETREGSET, tid, &before);

    if (strtol(line, &rest, 10) != number || rest == line) {
        return false;
    }
    *argument_p = strtoull(rest, NULL, 16);
    return true;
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
           !may_return_from_handler(memory, kernel) &&
           read_first_argument(tid, (int)call->number, &call->args[0]);
}
