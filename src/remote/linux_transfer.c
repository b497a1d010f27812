/*
 * A running thread may be in the middle of a blocking transfer when it is stopped, and the call
 * then returns a short count. Before such a thread is let go, it makes calls of ours for the rest,
 * and gets its own registers back with the total as the result.
 */
#include "base/text.h"
#include "remote/linux.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#define SYSCALL_STOP (SIGTRAP | 0x80)

/* From the kernel's list of devices. */
#define MEMORY_MAJOR    1 /* /dev/zero and /dev/urandom */
#define TERMINAL_MAJOR  5
#define PTY_SLAVE_MAJOR 136

typedef struct {
    uint64_t address;
    uint64_t size; /* 0 if nothing is left */
} piece_t;

static uint64_t peek(pid_t tid, uint64_t address)
{
    errno = 0;

    long word = ptrace(PTRACE_PEEKDATA, tid, address, NULL);
    return errno == 0 ? (uint64_t)word : 0;
}

static piece_t rest_of_buffer(uint64_t address, uint64_t size, uint64_t done)
{
    return (piece_t){address + done, size > done ? size - done : 0};
}

static piece_t rest_of_vector(pid_t tid, uint64_t vector, uint64_t count, uint64_t done)
{
    for (uint64_t i = 0; i < UCSD_MIN(count, IOV_MAX); i++, vector += sizeof(struct iovec)) {
        uint64_t size = peek(tid, vector + offsetof(struct iovec, iov_len));

        if (done < size) {
            return rest_of_buffer(peek(tid, vector + offsetof(struct iovec, iov_base)), size, done);
        }
        done -= size;
    }
    return (piece_t){0};
}

static piece_t rest_of_message(pid_t tid, uint64_t message, uint64_t done)
{
    return rest_of_vector(tid, peek(tid, message + offsetof(struct msghdr, msg_iov)),
                          peek(tid, message + offsetof(struct msghdr, msg_iovlen)), done);
}

/* Make @a call the one that moves the next piece, and return that piece's size. */
static uint64_t advance_call(pid_t tid, ucsd_syscall_t *call, uint64_t done)
{
    const uint64_t *args = call->args;
    uint64_t flags = 0;
    long number = call->number;
    piece_t piece;

    switch (call->number) {
    case SYS_read:
    case SYS_write:
        piece = rest_of_buffer(args[1], args[2], done);
        break;
    case SYS_readv:
    case SYS_writev:
        number = call->number == SYS_readv ? SYS_read : SYS_write;
        piece = rest_of_vector(tid, args[1], args[2], done);
        break;
    case SYS_recvfrom:
    case SYS_sendto:
        flags = args[3];
        piece = rest_of_buffer(args[1], args[2], done);
        break;
    case SYS_recvmsg:
        if (peek(tid, args[1] + offsetof(struct msghdr, msg_control)) != 0) {
            return 0; /* the rest might come with descriptors, which would be lost */
        }
        __attribute__((fallthrough));
    case SYS_sendmsg:
        number = call->number == SYS_recvmsg ? SYS_recvfrom : SYS_sendto;
        flags = args[2];
        piece = rest_of_message(tid, args[1], done);
        break;
    case SYS_getrandom:
        piece = rest_of_buffer(args[0], args[1], done);
        *call = (ucsd_syscall_t){number, {piece.address, piece.size, args[2]}};
        return piece.size;
    case SYS_sendfile: /* the kernel has moved the offset */
        return call->args[3] = rest_of_buffer(0, args[3], done).size;
    default:
        return 0;
    }
    *call = (ucsd_syscall_t){number, {args[0], piece.address, piece.size, flags}};
    return piece.size;
}

static bool is_blocking(pid_t tid, int fd)
{
    char name[32];
    char flags[32];

    ucsd_format(name, sizeof(name), "fdinfo/%d", fd);
    ucsd_linux_field(tid, name, "flags:", flags, sizeof(flags));
    return flags[0] != '\0' && (strtol(flags, NULL, 8) & O_NONBLOCK) == 0;
}

/* A datagram is whole however short it is. */
static bool is_stream_socket(const char *path)
{
    static const char *const streams[] = {"TCP", "TCPv6", "UNIX-STREAM", NULL};
    char protocol[32] = "";

    getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
    return ucsd_is_one_of(protocol, streams);
}

/* Whether, left alone, a call like this one from advance_call() moves all that it is asked to. */
static bool moves_everything(pid_t tid, const ucsd_syscall_t *call)
{
    int fd = (int)call->args[0];
    int flags = (int)call->args[3];
    char path[64];
    struct stat file;

    if (call->number == SYS_getrandom) {
        return true;
    }
    ucsd_format(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
    if (!is_blocking(tid, fd) || stat(path, &file) != 0) {
        return false;
    }

    unsigned device = S_ISCHR(file.st_mode) ? major(file.st_rdev) : 0;
    switch (call->number) {
    case SYS_read:
        return device == MEMORY_MAJOR;
    case SYS_recvfrom:
        return (flags & ~MSG_NOSIGNAL) == MSG_WAITALL && is_stream_socket(path);
    case SYS_sendto:
        return (flags & ~(MSG_NOSIGNAL | MSG_MORE | MSG_WAITALL)) == 0;
    case SYS_sendfile:
        return !S_ISFIFO(file.st_mode);
    default:
        return S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || device == TERMINAL_MAJOR ||
               device == PTY_SLAVE_MAJOR;
    }
}

/* False if there is none; the thread is then still stopped. */
static bool start_piece(ucsd_thread_t *thread)
{
    ucsd_transfer_t *transfer = &thread->transfer;
    ucsd_kernel_regs_t regs = thread->kernel_regs;
    ucsd_syscall_t call = transfer->call;

    transfer->has_entered = false;
    transfer->piece_size = advance_call(thread->tid, &call, transfer->done);
    if (transfer->piece_size == 0 || !moves_everything(thread->tid, &call)) {
        return false;
    }

    transfer->is_under_way = true;
    ucsd_arch_syscall_replace(&regs, &call);
    return ucsd_linux_set_regs(thread->tid, &regs) &&
           ptrace(PTRACE_SYSCALL, thread->tid, NULL, NULL) == 0;
}

static bool start_transfer(ucsd_thread_t *thread)
{
    long result = ucsd_arch_syscall_result(&thread->kernel_regs);

    thread->transfer.done = (uint64_t)result;
    return result > 0 &&
           ucsd_arch_syscall_ended(thread->tid, &thread->kernel_regs, &thread->transfer.call) &&
           start_piece(thread);
}

/* Returns whether the piece was moved whole. */
static bool end_piece(ucsd_thread_t *thread)
{
    ucsd_kernel_regs_t regs;
    long result = ucsd_linux_get_regs(thread->tid, &regs) ? ucsd_arch_syscall_result(&regs) : 0;

    if (result <= 0) {
        return false;
    }
    thread->transfer.done += (uint64_t)result;
    return (uint64_t)result == thread->transfer.piece_size;
}

/* Returns whether the thread is on its way again. */
static bool goes_on(pid_t pid, ucsd_thread_t *thread, bool is_late)
{
    ucsd_transfer_t *transfer = &thread->transfer;
    int stop;

    if (!transfer->is_under_way) {
        return thread->is_stop_our_own && start_transfer(thread);
    }

    ucs_status_t status = ucsd_linux_poll(pid, thread, &stop);
    if (status == UCS_ERR_TIMED_OUT) {
        if (is_late) {
            ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
        }
        return true;
    }
    if (status != UCS_OK || stop != SYSCALL_STOP) {
        return false; /* a signal ends the transfer, as it would have without us */
    }
    if (!transfer->has_entered) {
        transfer->has_entered = true;
        return ptrace(PTRACE_SYSCALL, thread->tid, NULL, NULL) == 0;
    }
    return end_piece(thread) && !is_late && start_piece(thread);
}

bool ucsd_linux_finish_transfer(pid_t pid, ucsd_thread_t *thread, ucsd_time_t deadline)
{
    if (goes_on(pid, thread, ucsd_now() >= deadline)) {
        return false;
    }
    if (thread->transfer.is_under_way) {
        ucsd_arch_syscall_set_result(&thread->kernel_regs, (long)thread->transfer.done);
        ucsd_linux_set_regs(thread->tid, &thread->kernel_regs);
    }
    return true;
}
