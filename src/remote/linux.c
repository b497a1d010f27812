/* PTRACE_SEIZE sends no SIGSTOP, so if we are killed the kernel lets the threads run on. */
#include "remote/linux.h"
#include "base/line_reader.h"
#include "base/tasks.h"
#include "base/text.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define POLL_NANOSECONDS_MIN 20000L
#define POLL_NANOSECONDS_MAX 5000000L

int ucsd_linux_open(pid_t pid, const char *name)
{
    char path[64];

    ucsd_format(path, sizeof(path), "/proc/%d/%s", pid, name);
    return ucsd_open(path);
}

void ucsd_linux_field(pid_t pid, const char *name, const char *field, char *value, size_t size)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_linux_open(pid, name);
    ucsd_line_reader_t reader;

    value[0] = '\0';
    ucsd_line_reader_init(&reader, fd);
    for (const char *line; (line = ucsd_line_reader_next(&reader)) != NULL;) {
        if (ucsd_starts_with(line, field)) {
            line += strlen(field);
            ucsd_format(value, size, "%s", line + strspn(line, " \t"));
            return;
        }
    }
}

void ucsd_linux_status(pid_t pid, const char *field, char *value, size_t size)
{
    ucsd_linux_field(pid, "status", field, value, size);
}

static ucs_status_t linux_stop(pid_t pid, ucsd_thread_t *thread)
{
    char state[8];
    char tracer[16];

    (void)pid;
    if (ptrace(PTRACE_SEIZE, thread->tid, NULL, (long)PTRACE_O_TRACESYSGOOD) == 0) {
        thread->is_held = true;
        ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
        return UCS_OK;
    }

    ucsd_linux_status(thread->tid, "State:", state, sizeof(state));
    ucsd_linux_status(thread->tid, "TracerPid:", tracer, sizeof(tracer));
    if (state[0] == '\0' || state[0] == 'Z' || state[0] == 'X') {
        return UCS_ERR_NO_ELEM;
    }
    return strcmp(tracer, "0") != 0 ? UCS_ERR_BUSY : UCS_ERR_REJECTED;
}

static bool read_register_set(pid_t tid, long kind, void *buffer, size_t size)
{
    struct iovec vector = {buffer, size};

    /* A 32-bit process has a shorter set. */
    return ptrace(PTRACE_GETREGSET, tid, kind, &vector) == 0 && vector.iov_len == size;
}

bool ucsd_linux_get_regs(pid_t tid, ucsd_kernel_regs_t *regs)
{
    return read_register_set(tid, NT_PRSTATUS, regs, sizeof(*regs));
}

bool ucsd_linux_set_regs(pid_t tid, ucsd_kernel_regs_t *regs)
{
    return ptrace(PTRACE_SETREGSET, tid, (long)NT_PRSTATUS, &(struct iovec){regs, sizeof(*regs)}) ==
           0;
}

ucs_status_t ucsd_linux_poll(pid_t pid, ucsd_thread_t *thread, int *stop_p)
{
    siginfo_t event = {0};

    /* WNOWAIT leaves a signal that the thread was about to get in its hands, should we die. */
    if (waitid(P_PID, (id_t)thread->tid, &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) !=
        0) {
        return UCS_ERR_NO_ELEM;
    }
    if (event.si_pid == 0) {
        return UCS_ERR_TIMED_OUT;
    }
    if (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED) {
        if (thread->tid != pid) {
            waitpid(thread->tid, NULL, __WALL | WNOHANG); /* only its tracer can reap it */
        }
        return UCS_ERR_NO_ELEM;
    }

    /* The stops that ptrace itself makes have numbers above those of the signals. */
    *stop_p = event.si_status;
    thread->pending_signal = event.si_status < NSIG ? event.si_status : 0;
    return UCS_OK;
}

/* The thread had only just entered the call, so its time-out is as good as new. */
static void restart_interrupted_call(ucsd_thread_t *thread)
{
    ucsd_kernel_regs_t regs = thread->kernel_regs;
    ucsd_syscall_t call;

    /* close() has released the descriptor even when it fails. */
    if (ucsd_arch_syscall_result(&regs) == -EINTR &&
        ucsd_arch_syscall_ended(thread->tid, &regs, &call) && call.number != SYS_close) {
        ucsd_arch_syscall_restart(&regs, &call);
        ucsd_linux_set_regs(thread->tid, &regs);
    }
}

static ucs_status_t linux_await(pid_t pid, ucsd_thread_t *thread, ucsd_time_t deadline)
{
    long pause = POLL_NANOSECONDS_MIN;
    ucs_status_t status;
    int stop;

    while ((status = ucsd_linux_poll(pid, thread, &stop)) == UCS_ERR_TIMED_OUT &&
           ucsd_now() < deadline) {
        nanosleep(&(struct timespec){0, pause}, NULL);
        pause = UCSD_MIN(2 * pause, POLL_NANOSECONDS_MAX);
    }
    if (status != UCS_OK) {
        return status;
    }
    if (!ucsd_linux_get_regs(thread->tid, &thread->kernel_regs)) {
        return UCS_ERR_UNSUPPORTED;
    }

    read_register_set(thread->tid, NT_PRFPREG, &thread->fp_regs, sizeof(thread->fp_regs));
    ucsd_arch_regs_from_kernel(&thread->kernel_regs, &thread->regs);
    thread->has_registers = true;
    thread->is_stop_our_own = stop == (PTRACE_EVENT_STOP << 8 | SIGTRAP);

    /* A traced thread is also woken by the signals that it ignores. */
    if (thread->is_stop_our_own || thread->pending_signal != 0) {
        restart_interrupted_call(thread);
    }
    return UCS_OK;
}

static bool linux_resume(pid_t pid, ucsd_thread_t *thread, ucsd_time_t deadline)
{
    /* Only a stopped thread can be let go. One that is still in the kernel gets another chance. */
    if (!thread->has_registers && linux_await(pid, thread, 0) == UCS_ERR_TIMED_OUT) {
        return true;
    }
    if (!ucsd_linux_finish_transfer(pid, thread, deadline)) {
        return false;
    }
    if (ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->pending_signal) != 0) {
        linux_await(pid, thread, ucsd_deadline(UCSD_SECOND)); /* it was killed meanwhile */
    }
    thread->is_held = false;
    return true;
}

static ucsd_process_files_t linux_open_files(pid_t tid)
{
    return (ucsd_process_files_t){ucsd_linux_open(tid, "mem"), ucsd_linux_open(tid, "maps"),
                                  ucsd_linux_open(tid, "exe")};
}

static bool linux_other_path(pid_t pid, const ucsd_kept_mapping_t *mapping, unsigned attempt,
                             char *path, size_t size)
{
    if (attempt == 0) { /* a deleted library, for a caller with the privilege */
        ucsd_format(path, size, "/proc/%d/map_files/%lx-%lx", pid, mapping->range.start,
                    mapping->range.end);
    } else { /* a file in a container */
        ucsd_format(path, size, "/proc/%d/root%s", pid, mapping->path);
    }
    return attempt < (mapping->is_deleted ? 1 : 2);
}

const ucsd_os_ops_t ucsd_os = {
    .for_each_thread = ucsd_for_each_task,
    .glance = ucsd_linux_glance,
    .stop = linux_stop,
    .await = linux_await,
    .resume = linux_resume,
    .open_files = linux_open_files,
    .other_path = linux_other_path,
};
