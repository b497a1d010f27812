#include "preload/launcher.h"

#include "base/text.h"
#include "config/config.h"
#include "preload/container.h"
#include "preload/startup.h"
#include "protocol/environment.h"
#include "protocol/launchers.h"
#include "protocol/torchrun.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

static char executable[PATH_MAX];
static bool is_torchrun;

bool ucsd_is_infrastructure(void)
{
    static const char *const names[] = {UCSD_INFRASTRUCTURE_NAMES};

    if (readlink("/proc/self/exe", executable, sizeof(executable) - 1) <= 0) {
        return false;
    }
    is_torchrun = strstr(ucsd_basename(executable), "python") != NULL && ucsd_is_torchrun(getpid());

    /* timeout(1) raises its child's signal again, which is no second crash. */
    return is_torchrun || ucsd_is_one_of(ucsd_basename(executable), names) ||
           ucsd_is_container_runtime(executable) || ucsd_ends_with(executable, "/bin/timeout");
}

/* The command, or the ranks, will warn of a bad value. */
static void ignore_setting(const ucsd_setting_t *setting, void *arg)
{
    (void)setting;
    (void)arg;
}

static bool wants_supervisor(char **argv)
{
    ucsd_config_t config;

    if (secure_getenv(UCSD_TOKEN_VARIABLE) != NULL) {
        return true;
    }
    ucsd_config_load(&config, &(ucsd_config_sources_t){.observe = ignore_setting});

    /* Our own second jobs have the library too, where a site preloads it into everything. */
    return config.auto_run && !ucsd_is_one_of(UCSD_COLLECTOR_COMMAND, (const char *const *)argv);
}

/* The path that was run gives a process its name, by which `pkill mpirun` finds it. */
static char *path_as_run(char **argv)
{
    char *path = (char *)getauxval(AT_EXECFN);
    char resolved[PATH_MAX];

    if (path == NULL || strchr(path, '/') == NULL) {
        return executable;
    }

    bool is_script = is_torchrun && strcmp(path, argv[ucsd_torchrun_word(argv)]) == 0;
    return is_script || (realpath(path, resolved) != NULL && strcmp(resolved, executable) == 0)
               ? path
               : executable;
}

static bool is_restartable(void)
{
    static const char *const launchers[] = {UCSD_LAUNCHER_NAMES};

    return is_torchrun || ucsd_is_one_of(ucsd_basename(executable), launchers) ||
           ucsd_is_container_runtime(executable);
}

void ucsd_launcher_prepare(int argc, char **argv)
{
    const char *prepared = getenv(UCSD_PREPARED_VARIABLE);
    char command[PATH_MAX];
    char pid[16];

    ucsd_format(pid, sizeof(pid), "%d", getpid());
    if (argc < 1 || !is_restartable() || (prepared != NULL && strcmp(prepared, pid) == 0) ||
        !wants_supervisor(argv) || !ucsd_startup_find_command(command, sizeof(command)) ||
        !ucsd_command_can_start(command)) {
        return;
    }

    char **arguments = calloc((size_t)argc + 4, sizeof(*arguments));
    if (arguments != NULL) {
        arguments[0] = command;
        arguments[1] = UCSD_LAUNCH_COMMAND;
        arguments[2] = path_as_run(argv);
        memcpy(arguments + 3, argv, (size_t)argc * sizeof(*arguments));
        execv(command, arguments);
        free(arguments);
    }
}
