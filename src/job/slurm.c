/* srun forwards the whole environment, unless --export or a batch job's setting limits it. */
#include "base/launch.h"
#include "base/text.h"
#include "job/launcher.h"

#include <stdlib.h>
#include <strings.h>

static const ucsd_syntax_t syntax = {
    (const char *const[]){"export", "n", "N", "c", "w", "x", "p", "J", "A", "o", "e", "i", "D",
                          "job-name", "prolog", "epilog", "task-prolog", "task-epilog", NULL},
    (const char *const[]){NULL},
};

static const char *extend(ucsd_command_t *command, const char *list)
{
    if (strcasecmp(list, "ALL") == 0) {
        return list;
    }
    return ucsd_command_extend_list(command, strcasecmp(list, "NONE") == 0 ? NULL : list, ',');
}

static void prepare(ucsd_command_t *command)
{
    static const char *const variables[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};

    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        if (ucsd_starts_with(at.name, "export=")) {
            ucsd_command_insert(command, at.index + 1, at.name + strlen("export="));
            ucsd_command_set(command, at.index, "--export");
            at.name = "export";
        }
        if (strcmp(at.name, "export") == 0) {
            ucsd_command_set(command, at.index + 1,
                             extend(command, ucsd_command_get(command, at.index + 1)));
        }
    }
    for (size_t i = 0; i < UCSD_COUNT(variables); i++) {
        const char *list = getenv(variables[i]);
        if (list != NULL) {
            setenv(variables[i], extend(command, list), 1);
        }
    }
}

const ucsd_launcher_t ucsd_slurm = {(const char *const[]){UCSD_SLURM_NAMES, NULL}, prepare};
