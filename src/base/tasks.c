#include "base/tasks.h"

#include "base/sys.h"
#include "base/text.h"

#include <dirent.h>

bool ucsd_for_each_task(pid_t pid, void (*visit)(pid_t tid, void *arg), void *arg)
{
    char entries[1024] __attribute__((aligned(8)));
    char path[32] = "/proc/self/task";
    long size;

    if (pid != 0) {
        ucsd_format(path, sizeof(path), "/proc/%d/task", pid);
    }
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(path);

    while ((size = syscall(SYS_getdents64, fd, entries, sizeof(entries))) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            uint64_t tid;

            if (ucsd_parse_number(&name, 10, &tid)) {
                visit((pid_t)tid, arg);
            }
            at += entry->d_reclen;
        }
    }
    return size == 0;
}
