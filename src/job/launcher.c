#include "job/launcher.h"

#include "base/launch.h"
#include "base/output.h"
#include "config/options.h"
#include "job/path.h"

#include <stdlib.h>

/* As a shell has them. */
enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

static const ucsd_launcher_t *identify(const char *program)
{
    static const ucsd_launcher_t *const launchers[] = {&ucsd_open_mpi_4, &ucsd_open_mpi_5,
                                                       &ucsd_hydra, &ucsd_slurm};
    char path[PATH_MAX];
    char resolved[PATH_MAX];

    if (!ucsd_find_program(program, path, sizeof(path)) || realpath(path, resolved) == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < UCSD_COUNT(launchers); i++) {
        if (ucsd_is_one_of(ucsd_basename(resolved), launchers[i]->names)) {
            return launchers[i];
        }
    }
    return NULL;
}

static void forward_if_set(ucsd_command_t *command, const char *prefix, const char *name)
{
    char variable[64];

    ucsd_format(variable, sizeof(variable), "%s%s", prefix, name);
    if (getenv(variable) != NULL) {
        ucsd_vector_push(&command->variables,
                         &(char *){ucsd_arena_strdup(&command->arena, variable)});
    }
}

static void list_variables(ucsd_command_t *command)
{
    static const char *const fixed[] = {"LD_PRELOAD", "ASAN_OPTIONS", "UCX_CONFIG_DIR",
                                        UCSD_TOKEN_VARIABLE, UCSD_WARNED_VARIABLE};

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

int ucsd_launch(const char *program, char *const *argv, const char *library)
{
    const ucsd_launcher_t *launcher = identify(program);
    ucsd_command_t command = {UCSD_VECTOR_OF(char *), UCSD_VECTOR_OF(char *), library, {0}};
    char pid[16];

    for (size_t i = 0; argv[i] != NULL; i++) {
        ucsd_command_insert(&command, i, argv[i]);
    }
    if (launcher != NULL) {
        list_variables(&command);
        launcher->prepare(&command);
        ucsd_format(pid, sizeof(pid), "%d", getpid());
        setenv(UCSD_PREPARED_VARIABLE, pid, 1);
    }

    ucsd_command_insert(&command, command.arguments.count, NULL);
    execvp(program, command.arguments.items);
    int error = errno;
    ucsd_warn("cannot run '%s': %s", program, strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
