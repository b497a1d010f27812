#include "base/lineage.h"

#include "base/text.h"

int ucsd_proc_open(pid_t pid, const char *name)
{
    char path[48];

    ucsd_format(path, sizeof(path), "/proc/%d/%s", pid, name);
    return ucsd_open(path);
}

/* "PID (NAME) S PARENT ...", where the name may have any character. */
pid_t ucsd_proc_parent(pid_t pid)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_proc_open(pid, "stat");
    char text[128];
    uint64_t parent;

    text[ucsd_read_all(fd, text, sizeof(text) - 1)] = '\0';

    const char *at = strrchr(text, ')');
    if (at == NULL || strlen(at) < sizeof(") S ")) {
        return 0;
    }
    at += strlen(") S ");
    return ucsd_parse_number(&at, 10, &parent) ? (pid_t)parent : 0;
}

bool ucsd_proc_runs_one_of(pid_t pid, const char *const *names)
{
    char link[32];
    char executable[512] = "";

    ucsd_format(link, sizeof(link), "/proc/%d/exe", pid);
    syscall(SYS_readlinkat, AT_FDCWD, link, executable, sizeof(executable) - 1);
    return ucsd_is_one_of(ucsd_basename(executable), names);
}

bool ucsd_proc_file_has(pid_t pid, const char *name, const char *text)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_proc_open(pid, name);
    size_t length = strlen(text);
    char bytes[1024];
    size_t kept = 0; /* from the end of the last piece, in case the text lies across two */

    for (size_t count; (count = ucsd_read_all(fd, bytes + kept, sizeof(bytes) - kept)) > 0;) {
        size_t size = kept + count;

        for (size_t at = 0; at + length <= size; at++) {
            if (bytes[at] == text[0] && memcmp(bytes + at, text, length) == 0) {
                return true;
            }
        }
        kept = UCSD_MIN(size, length);
        memmove(bytes, bytes + size - kept, kept);
    }
    return false;
}
