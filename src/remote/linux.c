/* PTRACE_SEIZE sends no SIGSTOP, so if we are killed the kernel lets the threads run on. */
#include "base/line_reader.h"
#include "base/tasks.h"
#include "base/text.h"
#include "remote/os.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define POLL_NANOSECONDS_MIN 20000L
#define POLL_NANOSECONDS_MAX 5000000L

static int open_entry(pid_t pid, const char *name)
{
    char path[64];

    ucsd_format(path, sizeof(path), "/proc/%d/%s", pid, name);
    return ucsd_open(path);
}

void ucsd_linux_status(pid_t pid, const char *field, char *value, size_t size)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = open_entry(pid, "status");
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

static ucs_status_t linux_stop(pid_t pid, ucsd_thread_t *thread)
{
    char state[8];
    char tracer[16];

    (void)pid;
    if (ptrace(PTRACE_SEIZE, thread->tid, NULL, NULL) == 0) {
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

static ucs_status_t linux_await(pid_t pid, ucsd_thread_t *thread, ucsd_time_t deadline)
{
    struct user_regs_struct regs;
    siginfo_t event;

    /* WNOWAIT leaves a signal that the thread was about to get in its hands, should we die. */
    for (long pause = POLL_NANOSECONDS_MIN;; pause = UCSD_MIN(2 * pause, POLL_NANOSECONDS_MAX)) {
        event.si_pid = 0;
        if (waitid(P_PID, (id_t)thread->tid, &event,
                   WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
            return UCS_ERR_NO_ELEM;
        }
        if (event.si_pid != 0) {
            break;
        }
        if (ucsd_now() >= deadline) {
            return UCS_ERR_TIMED_OUT;
        }
        nanosleep(&(struct timespec){0, pause}, NULL);
    }

    if (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED) {
        if (thread->tid != pid) {
            waitpid(thread->tid, NULL, __WALL | WNOHANG); /* only its tracer can reap it */
        }
        return UCS_ERR_NO_ELEM;
    }

    thread->pending_signal = event.si_status >> 8 == 0 ? event.si_status : 0;
    if (!read_register_set(thread->tid, NT_PRSTATUS, &regs, sizeof(regs))) {
        return UCS_ERR_UNSUPPORTED;
    }
    read_register_set(thread->tid, NT_PRFPREG, &thread->fp_regs, sizeof(thread->fp_regs));
    ucsd_arch_regs_from_kernel(&regs, &thread->regs);
    thread->has_registers = true;
    return UCS_OK;
}

static void linux_resume(pid_t pid, ucsd_thread_t *thread)
{
    /* Only a stopped thread can be let go. One that is still in the kernel gets another chance. */
    if (!thread->has_registers && linux_await(pid, thread, 0) == UCS_ERR_TIMED_OUT) {
        return;
    }
    if (ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->pending_signal) != 0) {
        linux_await(pid, thread, ucsd_deadline(UCSD_SECOND)); /* it was killed meanwhile */
    }
    thread->is_held = false;
}

static ucsd_process_files_t linux_open_files(pid_t tid)
{
    return (ucsd_process_files_t){open_entry(tid, "mem"), open_entry(tid, "maps"),
                                  open_entry(tid, "exe")};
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
    .stop = linux_stop,
    .await = linux_await,
    .resume = linux_resume,
    .open_files = linux_open_files,
    .other_path = linux_other_path,
};
