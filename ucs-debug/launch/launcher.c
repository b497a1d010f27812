#include "launch/launcher.h"

#include "base/output.h"
#include "config/options.h"
#include "launch/path.h"
#include "protocol/environment.h"

#include <stdlib.h>
#include <sys/stat.h>

/* As a shell has them. */
enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

const ucsd_launcher_t *const ucsd_launchers[] = {&ucsd_open_mpi_4, &ucsd_open_mpi_5, &ucsd_hydra,
                                                 &ucsd_slurm, NULL};

const ucsd_launcher_t *ucsd_launcher_of(const char *executable)
{
    const ucsd_launcher_t *const *launcher = ucsd_launchers;

    while (*launcher != NULL && !ucsd_is_one_of(ucsd_basename(executable), (*launcher)->names)) {
        launcher++;
    }
    return *launcher;
}

static const ucsd_launcher_t *identify(const char *program)
{
    char path[PATH_MAX];
    char resolved[PATH_MAX];

    return ucsd_find_program(program, path, sizeof(path)) && realpath(path, resolved) != NULL
               ? ucsd_launcher_of(resolved)
               : NULL;
}

static void forward_if_set(ucsd_command_t *command, const char *prefix, const char *name)
{
    char variable[64];

    ucsd_format(variable, sizeof(variable), "%s%s", prefix, name);
    if (getenv(variable) != NULL) {
        ucsd_list_add(&command->variables, &command->arena, ucsd_keep(&command->arena, variable));
    }
}

static void list_variables(ucsd_command_t *command)
{
    static const char *const fixed[] = {"LD_PRELOAD",           "ASAN_OPTIONS",
                                        "UCX_CONFIG_DIR",       UCSD_TOKEN_VARIABLE,
                                        UCSD_LAUNCHER_VARIABLE, UCSD_WARNED_VARIABLE};

    for (size_t i = 0; i < UCSD_COUNT(fixed); i++) {
        forward_if_set(command, "", fixed[i]);
    }
    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        forward_if_set(command, "UCS_", option->name);
        if (option->is_from_ucx) {
            forward_if_set(command, "UCX_", option->name);
        }
    }
}

static bool is_stream(int fd)
{
    struct stat status;

    return isatty(fd) ||
           (fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)));
}

/* A launcher may start its daemons through another, which is then not the job's. */
static void introduce(const ucsd_launcher_t *launcher, const ucsd_command_t *command,
                      const char *pid)
{
    pid_t run = (pid_t)strtol(getenv(UCSD_RUN_VARIABLE) ?: "", NULL, 10);

    if (getenv(UCSD_LAUNCHER_VARIABLE) != NULL) {
        return;
    }

    bool is_heard = is_stream(STDERR_FILENO) && !launcher->hides_stderr(command);
    setenv(UCSD_LAUNCHER_VARIABLE, is_heard ? pid : UCSD_UNHEARD, 1);
    if (!is_heard && run > 0) {
        sigqueue(run, SIGCHLD, (union sigval){.sival_int = UCSD_UNHEARD_SIGNAL_VALUE});
    }
}

int ucsd_launch(const char *program, char *const *argv, const char *library)
{
    const ucsd_launcher_t *launcher = identify(program);
    ucsd_command_t command = {.library = library};
    char pid[16];

    ucsd_list_add_all(&command.arguments, &command.arena, (const char *const *)argv);
    if (launcher != NULL) {
        ucsd_format(pid, sizeof(pid), "%d", getpid());
        introduce(launcher, &command, pid);
        list_variables(&command);
        launcher->prepare(&command);
        setenv(UCSD_PREPARED_VARIABLE, pid, 1);
    }

    execvp(program, (char **)command.arguments.items);
    int error = errno;
    ucsd_warn("cannot run '%s': %s", program, strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
