/* MPICH's hydra forwards the whole environment, unless it is told not to. */
#include "base/launch.h"
#include "base/text.h"
#include "job/launcher.h"

#include <stdlib.h>

static const ucsd_syntax_t syntax = {
    (const char *const[]){"n", "np", "ppn", "f", "hosts", "host", "hostfile", "machinefile", "wdir",
                          "launcher", "launcher-exec", "bootstrap", "bootstrap-exec", "rmk",
                          "demux", "configfile", "genvlist", "envlist", NULL},
    (const char *const[]){"genv", "env", NULL},
};

static bool sets_globally(const ucsd_command_t *command, const char *name)
{
    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        const char *setting = ucsd_command_get(command, at.index + 1);

        if (strcmp(at.name, "genv") == 0 && ucsd_starts_with(setting, name) &&
            strcspn(setting, "=") == strlen(name)) {
            return true;
        }
    }
    return false;
}

static void prepare(ucsd_command_t *command)
{
    static const char *const restrictions[] = {"genvnone", "genvlist", "envnone", "envlist", NULL};
    bool is_restricted = getenv("HYDRA_ENV") != NULL;
    const char *name;

    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        const char *first = ucsd_command_get(command, at.index + 1);
        const char *second = ucsd_command_get(command, at.index + 2);

        is_restricted |= ucsd_is_one_of(at.name, restrictions);
        if (strcmp(at.name, "configfile") == 0) {
            ucsd_command_check_file(first);
        } else if (!ucsd_is_one_of(at.name, syntax.with_two_values)) {
            continue;
        } else if (strcmp(first, "LD_PRELOAD") == 0) {
            ucsd_command_set(command, at.index + 2,
                             ucsd_add_preload(&command->arena, second, command->library));
        } else {
            ucsd_command_set(command, at.index + 1, ucsd_command_merge(command, first));
        }
    }

    for (size_t i = 0; is_restricted && (name = ucsd_command_variable(command, i)) != NULL; i++) {
        if (!sets_globally(command, name)) {
            ucsd_command_insert(command, 1, getenv(name));
            ucsd_command_insert(command, 1, name);
            ucsd_command_insert(command, 1, "-genv");
        }
    }
}

const ucsd_launcher_t ucsd_hydra = {(const char *const[]){UCSD_HYDRA_NAMES, NULL}, prepare};
