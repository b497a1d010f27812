#include "base/yama.h"

#include "base/sys.h"
#include "base/text.h"

#include <linux/capability.h>

int ucsd_yama_scope(void)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(UCSD_YAMA_SCOPE_FILE);
    char digit = '0';

    ucsd_read_all(fd, &digit, 1);
    return digit - '0';
}

static bool may_trace_anyone(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[CAP_TO_INDEX(CAP_SYS_PTRACE)].effective & CAP_TO_MASK(CAP_SYS_PTRACE)) != 0;
}

/* The user who has set such a command knows of the restriction, and has a way round it. */
static bool may_gain_rights(const char *command)
{
    char program[256];

    command += strspn(command, " \t");
    ucsd_format(program, sizeof(program), "%.*s", (int)strcspn(command, " \t"), command);
    return strcmp(ucsd_basename(program), "sudo") == 0 ||
           strcmp(ucsd_basename(program), "doas") == 0 ||
           (program[0] == '/' &&
            syscall(SYS_getxattr, program, "security.capability", NULL, 0L) > 0);
}

const char *ucsd_debugger_obstacle(const char *command, bool is_dumpable)
{
    int scope = ucsd_yama_scope();

    if (scope >= UCSD_YAMA_NOBODY) {
        return "Yama's ptrace_scope is 3, which lets nobody trace a process";
    }
    if (may_trace_anyone() || may_gain_rights(command)) {
        return NULL;
    }
    if (scope == UCSD_YAMA_ADMINISTRATORS) {
        return "Yama's ptrace_scope is 2, which lets only an administrator trace a process";
    }
    return is_dumpable ? NULL
                       : "the process is not dumpable, so only an administrator may trace it";
}
