#include "protocol/hearing.h"

#include "base/lineage.h"
#include "base/text.h"
#include "protocol/environment.h"
#include "protocol/launchers.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#define ANCESTORS_MAX 64

/* After this many descriptors in a row that are closed, a process has no more. */
#define CLOSED_MAX 1024

static bool stat_descriptor(pid_t pid, int fd, struct stat *status)
{
    char path[48];

    ucsd_format(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
    return syscall(SYS_newfstatat, AT_FDCWD, path, status, 0L) == 0;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool ucsd_process_shares_file(pid_t pid, int fd)
{
    struct stat ours;
    struct stat theirs;

    if (syscall(SYS_fstat, fd, &ours) != 0) {
        return false;
    }
    for (int each = 0, closed = 0; closed < CLOSED_MAX; each++) {
        if (!stat_descriptor(pid, each, &theirs)) {
            closed++;
        } else if (is_same_file(&ours, &theirs)) {
            return true;
        } else {
            closed = 0;
        }
    }
    return false;
}

/* From /proc, since the program may have changed or cleared its environment. */
static bool was_started_with(const char *setting)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open("/proc/self/environ");
    const char *expected = setting; /* NULL once this variable has differed */
    char bytes[512];

    for (size_t count; (count = ucsd_read_all(fd, bytes, sizeof(bytes))) > 0;) {
        for (size_t i = 0; i < count; i++) {
            bool matches = expected != NULL && bytes[i] == *expected;

            if (bytes[i] != '\0') {
                expected = matches ? expected + 1 : NULL;
            } else if (matches) {
                return true;
            } else {
                expected = setting;
            }
        }
    }
    return false;
}

/*
 * A wrapper may have put a pipe of its own in between, as in "./app 2>&1 | tee log". So the pipe
 * must be one of the daemon or the `run` above us. Another user's daemon, such as Slurm's, cannot
 * be asked; then it must be the stderr of the process that this daemon has started.
 */
static bool is_launchers_pipe(const struct stat *stream)
{
    static const char *const names[] = {UCSD_INFRASTRUCTURE_NAMES};
    pid_t outermost = ucsd_getpid();
    struct stat status;

    for (int depth = 0; depth < ANCESTORS_MAX; depth++) {
        pid_t parent = ucsd_proc_parent(outermost);
        char executable[512] = "";
        char path[32];

        ucsd_format(path, sizeof(path), "/proc/%d/exe", parent);
        if (parent == 0 ||
            syscall(SYS_readlinkat, AT_FDCWD, path, executable, sizeof(executable) - 1) < 0) {
            break;
        }
        if (ucsd_is_one_of(ucsd_basename(executable), names)) {
            return ucsd_process_shares_file(parent, STDERR_FILENO);
        }
        if (parent == 1) {
            break;
        }
        outermost = parent;
    }
    return !stat_descriptor(outermost, STDERR_FILENO, &status) || is_same_file(stream, &status);
}

bool ucsd_stderr_reaches_run(void)
{
    UCSD_KEEP_ERRNO();
    struct termios terminal;
    struct stat err;
    struct stat out;

    if (syscall(SYS_fstat, STDERR_FILENO, &err) != 0 ||
        was_started_with(UCSD_UNHEARD_VARIABLE "=" UCSD_UNHEARD_STDERR)) {
        return false;
    }
    if (syscall(SYS_fstat, STDOUT_FILENO, &out) == 0 && is_same_file(&err, &out) &&
        was_started_with(UCSD_UNHEARD_VARIABLE "=" UCSD_UNHEARD_STDOUT)) {
        return false;
    }
    if (S_ISFIFO(err.st_mode)) {
        return is_launchers_pipe(&err);
    }
    return S_ISSOCK(err.st_mode) || syscall(SYS_ioctl, STDERR_FILENO, TCGETS, &terminal) == 0;
}
