/* Open MPI forwards only what it is told to, and -x holds for one program of an MPMD line. */
#include "base/launch.h"
#include "base/text.h"
#include "job/launcher.h"

#include <stdlib.h>

#define MCA          "OMPI_MCA_"
#define PUBLIC_LIST  "mca_base_env_list"
#define TUNING_FILES "mca_base_envar_file_prefix"

/* Version 4 keeps the -x lines of tuning files here. Unlike the public list, it tolerates -x. */
#define TUNING_LIST "mca_base_env_list_internal"

static const ucsd_syntax_t syntax = {
    (const char *const[]){"x", "n", "np", "c", "N", "H", "host", "hostfile", "machinefile", "wdir",
                          "wd", "app", "tune", "am", "prefix", "path", "launch-agent", "debugger",
                          NULL},
    (const char *const[]){"mca", "gmca", "omca", "gomca", "prtemca", "pmixmca", "gpmixmca", NULL},
};

typedef struct {
    size_t public_list; /* the index of its value on the command line, or 0 */
    char separator;
    bool has_tuning_files;
} findings_t;

static findings_t merge_preloads(ucsd_command_t *command)
{
    const char *separator = getenv(MCA PUBLIC_LIST "_delimiter") ?: ";";
    findings_t found = {.has_tuning_files = getenv(MCA TUNING_FILES) != NULL};

    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        const char *value = ucsd_command_get(command, at.index + 1);
        const char *parameter = ucsd_ends_with(at.name, "mca") ? value : "";

        if (strcmp(at.name, "x") == 0) {
            ucsd_command_set(command, at.index + 1, ucsd_command_merge(command, value));
        } else if (strcmp(at.name, "app") == 0) {
            ucsd_command_check_file(value);
        } else if (strcmp(at.name, "tune") == 0 || strcmp(parameter, TUNING_FILES) == 0) {
            found.has_tuning_files = true;
        } else if (strcmp(parameter, PUBLIC_LIST) == 0) {
            found.public_list = at.index + 2;
        } else if (strcmp(parameter, PUBLIC_LIST "_delimiter") == 0) {
            separator = ucsd_command_get(command, at.index + 2);
        }
    }
    found.separator = (char)(separator[0] ?: ';');
    return found;
}

static void extend_variable(ucsd_command_t *command, const char *name, char separator)
{
    setenv(name, ucsd_command_extend_list(command, getenv(name), separator), 1);
}

static void extend_public_list(ucsd_command_t *command, findings_t found)
{
    if (found.public_list == 0) {
        extend_variable(command, MCA PUBLIC_LIST, found.separator);
        return;
    }

    const char *list = ucsd_command_get(command, found.public_list);
    ucsd_command_set(command, found.public_list,
                     ucsd_command_extend_list(command, list, found.separator));
}

/* Ours come first in each program's options, so that the user's own -x wins. */
static void add_x_options(ucsd_command_t *command)
{
    for (size_t start = command->arguments.count; start > 0; start--) {
        if (start > 1 && strcmp(ucsd_command_get(command, start - 1), ":") != 0) {
            continue;
        }
        for (size_t i = 0; ucsd_command_variable(command, i) != NULL; i++) {
            ucsd_command_insert(command, start, ucsd_command_variable(command, i));
            ucsd_command_insert(command, start, "-x");
        }
    }
}

static void prepare_version_4(ucsd_command_t *command)
{
    findings_t found = merge_preloads(command);

    if (found.public_list != 0 || getenv(MCA PUBLIC_LIST) != NULL) {
        extend_public_list(command, found); /* with that list, any -x is fatal */
    } else if (found.has_tuning_files) {
        add_x_options(command);
    } else {
        extend_variable(command, MCA TUNING_LIST, ';');
    }
}

static void prepare_version_5(ucsd_command_t *command)
{
    extend_public_list(command, merge_preloads(command));
}

const ucsd_launcher_t ucsd_open_mpi_4 = {(const char *const[]){UCSD_OPEN_MPI_4_NAMES, NULL},
                                         prepare_version_4};
const ucsd_launcher_t ucsd_open_mpi_5 = {(const char *const[]){UCSD_OPEN_MPI_5_NAMES, NULL},
                                         prepare_version_5};
