#include "job/kernel_log.h"

#include <stdlib.h>
#include <sys/klog.h>

/* The actions of syslog(2), for which glibc has no names. */
#define READ_ALL    3
#define SIZE_BUFFER 10

const char *ucsd_kernel_log(ucsd_arena_t *arena)
{
    int size = klogctl(SIZE_BUFFER, NULL, 0);
    char *log = size > 0 ? UCSD_NEW_ARRAY(arena, char, (size_t)size + 1) : NULL;
    int length = log != NULL ? klogctl(READ_ALL, log, size) : -1;

    if (length < 0) {
        return "";
    }
    log[length] = '\0';
    return log;
}

static const char *after(const char *line, const char *label)
{
    const char *at = strstr(line, label);

    return at != NULL ? at + strlen(label) : NULL;
}

/*
 * Since Linux 5.0, and in RHEL 8, a kill has these lines among others:
 *   tide invoked oom-killer: gfp_mask=...
 *   memory: usage 307200kB, limit 307200kB, failcnt 52       (only if a cgroup ran out)
 *   oom-kill:constraint=CONSTRAINT_MEMCG,...,task_memcg=/slurm/uid_5/job_3/step_0,task=tide,...
 */
ucsd_list_t ucsd_logged_kills(const char *log, ucsd_arena_t *arena)
{
    ucsd_list_t lines = ucsd_list_split(log, arena, "\n");
    ucsd_list_t kills = {0};
    ucsd_logged_kill_t kill = {0};

    UCSD_FOR_EACH (const char, line, &lines) {
        const char *usage = after(line, "memory: usage ");
        const char *cgroup = after(after(line, "oom-kill:constraint=") ?: "", ",task_memcg=");

        if (strstr(line, " invoked oom-killer: ") != NULL) {
            kill = (ucsd_logged_kill_t){0};
        } else if (usage != NULL) {
            kill.usage = strtoull(usage, NULL, 10) * 1024;
            kill.limit = strtoull(after(usage, ", limit ") ?: "", NULL, 10) * 1024;
        } else if (cgroup != NULL) {
            kill.cgroup = ucsd_strf(arena, "%.*s", (int)strcspn(cgroup, ","), cgroup);
            ucsd_list_add(&kills, arena, ucsd_checked(ucsd_arena_copy(arena, &kill, sizeof(kill))));
        }
    }
    return kills;
}
