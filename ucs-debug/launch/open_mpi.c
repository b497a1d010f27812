/* Open MPI. It forwards only what it is told to, and -x holds for one program of an MPMD line. */
#include "base/text.h"
#include "launch/hosts.h"
#include "launch/news.h"
#include "launch/running.h"
#include "protocol/launchers.h"

#include <stdlib.h>

#define MCA          "OMPI_MCA_"
#define PUBLIC_LIST  "mca_base_env_list"
#define TUNING_FILES "mca_base_envar_file_prefix"

/* Version 4 keeps the -x lines of tuning files here. Unlike the public list, it tolerates -x. */
#define TUNING_LIST "mca_base_env_list_internal"

static const ucsd_syntax_t syntax = {
    (const char *const[]){"x",
                          "n",
                          "np",
                          "c",
                          "N",
                          "H",
                          "host",
                          "hostfile",
                          "machinefile",
                          "wdir",
                          "wd",
                          "app",
                          "tune",
                          "am",
                          "prefix",
                          "path",
                          "launch-agent",
                          "debugger",
                          "default-hostfile",
                          "rankfile",
                          "rf",
                          "map-by",
                          "output",
                          "output-filename",
                          NULL},
    (const char *const[]){"mca", "gmca", "omca", "gomca", "prtemca", "pmixmca", "gpmixmca", NULL},
    UCSD_NAMES("allow-run-as-root", "noprefix", "oversubscribe"),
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

static bool hides_stderr(const ucsd_command_t *command)
{
    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        if (ucsd_option_is(&at, UCSD_NAMES("output", "output-filename")) &&
            strcasestr(ucsd_option_value(command, &at), "nocopy") != NULL) {
            return true;
        }
    }
    return false;
}

/* The parameters that place ranks, set their variables or reshape their output. */
#define JOBS_OWN(prefix)                                                                           \
    prefix "rmaps", prefix "hwloc", prefix "mca_base_env", prefix "orte_output",                   \
        prefix "orte_tag", prefix "orte_timestamp", prefix "orte_xml", prefix "orte_rankfile",     \
        prefix "orte_report", prefix "orte_fork_agent", prefix "prte_output"

static void find_hosts(ucsd_launch_t *launch, const ucsd_command_t *command, ucsd_list_t *files)
{
    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        const char *value = ucsd_option_value(command, &at);
        const char *map_file = strcasestr(value, "file=");

        if (ucsd_option_is(&at, UCSD_NAMES("H", "host"))) {
            ucsd_hosts_add_list(launch, value);
        } else if (ucsd_option_is(&at, UCSD_NAMES("hostfile", "machinefile", "default-hostfile",
                                                  "rankfile", "rf"))) {
            ucsd_list_add(files, launch->arena, value);
        } else if (ucsd_option_is(&at, UCSD_NAMES("map-by")) && map_file != NULL) {
            ucsd_list_add(files, launch->arena, map_file + strlen("file="));
        } else if (ucsd_option_is(&at, UCSD_NAMES("app")) &&
                   command->arguments.items == launch->first.arguments.items) {
            ucsd_list_t lines = ucsd_read_option_file(launch, value);

            UCSD_FOR_EACH (const ucsd_command_t, line, &lines) {
                find_hosts(launch, line, files);
            }
        }
    }
}

static const char *namespace_key(const ucsd_launch_t *launch)
{
    ucsd_identity_t here;

    ucsd_identity_read_host(&here);
    return ucsd_strf(launch->arena, "%s,-%d@", here.host, launch->pid);
}

static void examine(ucsd_launch_t *launch, const ucsd_command_t *command)
{
    ucsd_list_t *options = &launch->second.arguments;
    ucsd_list_t files = {0};

    ucsd_launch_copy_environment(
        launch, UCSD_NAMES(JOBS_OWN(MCA), JOBS_OWN("PRTE_MCA_"), "MPIEXEC_TIMEOUT="));
    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        if (ucsd_is_one_of(at.name, syntax.with_two_values)
                ? !ucsd_starts_with_one_of(ucsd_option_value(command, &at),
                                           UCSD_NAMES(JOBS_OWN("")))
                : ucsd_option_is(&at, UCSD_NAMES("prefix", "noprefix", "launch-agent",
                                                 "allow-run-as-root", "am", "tune", "dvm-uri"))) {
            ucsd_option_copy(command, &syntax, &at, options, launch->arena);
        }
    }
    if (ucsd_launch_getenv(launch, "LD_LIBRARY_PATH") != NULL) {
        ucsd_list_add_all(options, launch->arena, UCSD_NAMES("-x", "LD_LIBRARY_PATH"));
    }

    find_hosts(launch, command, &files);
    UCSD_FOR_EACH (const char, file, &files) {
        ucsd_hosts_add_file(launch, file);
    }
    ucsd_hosts_add_allocation(launch);
    launch->key =
        launch->launcher == &ucsd_open_mpi_4 ? ucsd_endpoint_key(launch) : namespace_key(launch);
}

static void place(const ucsd_launch_t *launch, const ucsd_list_t *hosts, ucsd_list_t *arguments)
{
    ucsd_list_add_all(arguments, launch->arena,
                      UCSD_NAMES("--map-by", "ppr:1:node", "--bind-to", "none", "--wdir", "/"));
    if (hosts->count > 0) {
        ucsd_list_add_all(arguments, launch->arena,
                          UCSD_NAMES("-H", ucsd_list_join(hosts, launch->arena, ",")));
    }
}

/* "1234.0;tcp://10.0.0.1,10.1.0.1:40001" is where its mpirun listens. */
static bool version_4_owns(const char *key, const ucsd_process_t *process, ucsd_arena_t *arena)
{
    const char *address =
        strstr(ucsd_environment_get(&process->environment, MCA "orte_hnp_uri") ?: "", "tcp://");

    if (address == NULL || strchr(address += strlen("tcp://"), ':') == NULL) {
        return false;
    }
    return ucsd_endpoint_matches(key,
                                 ucsd_strf(arena, "%.*s", (int)strcspn(address, ",:"), address),
                                 strchr(address, ':') + 1, arena);
}

/* "prterun-HOST-PID@1" */
static bool version_5_owns(const char *key, const ucsd_process_t *process, ucsd_arena_t *arena)
{
    const char *name = ucsd_environment_get(&process->environment, "PMIX_NAMESPACE") ?: "";
    ucsd_list_t words = ucsd_list_split(key, arena, ",");

    return words.count == 2 && strstr(name, words.items[0]) != NULL &&
           strstr(name, words.items[1]) != NULL;
}

/*
 * "mpirun noticed that process rank 4 with PID 41 on node n3 exited on signal 9 (Killed)."
 * "  Process name: [[1234,1],4]", then "  Exit code:    137". Version 5 wraps the first at 72.
 */
static ucsd_news_t read_news(const char *line, ucsd_obituary_t *obituary)
{
    ucsd_ending_t *ending = &obituary->ending;
    const char *noticed = strstr(line, " noticed that process rank ");
    int number = 0;

    if (ucsd_starts_with(line, "Primary job ") &&
        strstr(line, "terminated normally, but") != NULL) {
        return UCSD_NEWS_ALARM;
    }
    if (noticed != NULL ||
        (ucsd_starts_with(line, "  Process name: [") && strchr(line, ',') != NULL)) {
        *obituary = (ucsd_obituary_t){.lines_left = 3};
        ucsd_number_after(noticed ?: strrchr(line, ','), noticed != NULL ? "rank " : ",",
                          &ending->rank);
    }
    if (obituary->lines_left == 0) {
        return UCSD_NEWS_NONE;
    }

    obituary->lines_left--;
    ucsd_number_after(line, "with PID ", &ending->pid);
    ucsd_word_after(line, "node ", obituary->host, sizeof(obituary->host));
    if (ucsd_number_after(line, "signal ", &ending->signal) ||
        ucsd_number_after(line, "Exit code:", &number)) {
        if (ending->signal == 0) {
            ucsd_ending_set_status(ending, number);
        }
        obituary->lines_left = 0;
        return UCSD_NEWS_ENDING;
    }
    return UCSD_NEWS_NONE;
}

const ucsd_launcher_t ucsd_open_mpi_4 = {"open-mpi-4",      UCSD_NAMES(UCSD_OPEN_MPI_4_NAMES),
                                         prepare_version_4, hides_stderr,
                                         examine,           place,
                                         version_4_owns,    read_news};
const ucsd_launcher_t ucsd_open_mpi_5 = {"open-mpi-5",      UCSD_NAMES(UCSD_OPEN_MPI_5_NAMES),
                                         prepare_version_5, hides_stderr,
                                         examine,           place,
                                         version_5_owns,    read_news};
