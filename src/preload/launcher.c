#include "preload/launcher.h"

#include "base/text.h"
#include "preload/startup.h"
#include "protocol/environment.h"
#include "protocol/launchers.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static char executable[PATH_MAX];

bool ucsd_is_infrastructure(void)
{
    static const char *const names[] = {UCSD_INFRASTRUCTURE_NAMES};

    /* timeout(1) raises its child's signal again, which is no second crash. */
    return readlink("/proc/self/exe", executable, sizeof(executable) - 1) > 0 &&
           (ucsd_is_one_of(ucsd_basename(executable), names) ||
            ucsd_ends_with(executable, "/bin/timeout"));
}

void ucsd_launcher_prepare(int argc, char **argv)
{
    static const char *const launchers[] = {UCSD_LAUNCHER_NAMES};
    const char *prepared = getenv(UCSD_PREPARED_VARIABLE);
    char command[PATH_MAX];
    char pid[16];

    ucsd_format(pid, sizeof(pid), "%d", getpid());
    if (secure_getenv(UCSD_TOKEN_VARIABLE) == NULL || argc < 1 ||
        !ucsd_is_one_of(ucsd_basename(executable), launchers) ||
        (prepared != NULL && strcmp(prepared, pid) == 0) ||
        !ucsd_startup_find_command(command, sizeof(command))) {
        return;
    }

    char **arguments = calloc((size_t)argc + 4, sizeof(*arguments));
    if (arguments != NULL) {
        arguments[0] = command;
        arguments[1] = UCSD_LAUNCH_COMMAND;
        arguments[2] = executable;
        memcpy(arguments + 3, argv, (size_t)argc * sizeof(*arguments));
        execv(command, arguments);
        free(arguments);
    }
}
