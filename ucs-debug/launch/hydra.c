/* MPICH's hydra. It forwards the whole environment, unless it is told not to. */
#include "base/text.h"
#include "launch/hosts.h"
#include "launch/news.h"
#include "launch/path.h"
#include "launch/running.h"
#include "protocol/launchers.h"

#include <stdlib.h>

static const ucsd_syntax_t syntax = {
    (const char *const[]){"n",
                          "np",
                          "ppn",
                          "f",
                          "hosts",
                          "host",
                          "hostfile",
                          "machinefile",
                          "wdir",
                          "launcher",
                          "launcher-exec",
                          "bootstrap",
                          "bootstrap-exec",
                          "rmk",
                          "demux",
                          "configfile",
                          "genvlist",
                          "envlist",
                          "hostlist",
                          "iface",
                          "localhost",
                          "errfile-pattern",
                          "errfile",
                          NULL},
    (const char *const[]){"genv", "env", NULL},
    UCSD_NAMES("disable-x", "enable-x", "disable-hostname-propagation"),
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

static bool hides_stderr(const ucsd_command_t *command)
{
    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        if (ucsd_option_is(&at, UCSD_NAMES("errfile-pattern", "errfile"))) {
            return true;
        }
    }
    return false;
}

static void read_options(ucsd_launch_t *launch, const ucsd_command_t *command)
{
    for (ucsd_option_cursor_t at = {0}; ucsd_command_next_option(command, &syntax, &at);) {
        const char *value = ucsd_option_value(command, &at);

        if (ucsd_option_is(&at, UCSD_NAMES("host", "hosts", "hostlist"))) {
            ucsd_hosts_add_list(launch, value);
        } else if (ucsd_option_is(&at, UCSD_NAMES("f", "hostfile", "machinefile"))) {
            ucsd_hosts_add_file(launch, value);
        } else if (ucsd_option_is(&at, UCSD_NAMES("launcher", "launcher-exec", "bootstrap",
                                                  "bootstrap-exec", "rmk", "demux", "iface",
                                                  "localhost", "disable-x", "enable-x",
                                                  "disable-hostname-propagation"))) {
            ucsd_option_copy(command, &syntax, &at, &launch->second.arguments, launch->arena);
        } else if (ucsd_option_is(&at, UCSD_NAMES("configfile")) &&
                   command->arguments.items == launch->first.arguments.items) {
            ucsd_list_t lines = ucsd_read_option_file(launch, value);

            UCSD_FOR_EACH (const ucsd_command_t, line, &lines) {
                read_options(launch, line);
            }
        }
    }
}

static bool ends_list(const ucsd_launch_t *launch, const char *argument)
{
    char path[PATH_MAX];

    return strchr("-:", argument[0]) != NULL || strchr(argument, '/') != NULL ||
           ucsd_find_program(argument, path, sizeof(path)) ||
           access(ucsd_strf(launch->arena, "%s/%s", launch->first.directory ?: ".", argument),
                  X_OK) == 0;
}

/* Hydra splits lists in place, so /proc shows "n1:2,n2:2" as the arguments n1, 2, n2 and 2. */
static void rejoin_lists(ucsd_launch_t *launch, const ucsd_command_t *split)
{
    ucsd_list_t *arguments = &launch->first.arguments;

    *arguments = (ucsd_list_t){0};
    for (size_t i = 0; i < split->arguments.count; i++) {
        const char *name = ucsd_command_get(split, i);
        ucsd_list_t items = {0};

        ucsd_list_add(arguments, launch->arena, name);
        if (name[0] != '-' ||
            !ucsd_is_one_of(name + strspn(name, "-"),
                            UCSD_NAMES("hosts", "host", "hostlist", "genvlist", "envlist"))) {
            continue;
        }
        do {
            const char *item = ucsd_command_get(split, ++i);

            if (item[strspn(item, "0123456789")] != '\0') {
                ucsd_list_add(&items, launch->arena, item);
            }
        } while (!ends_list(launch, ucsd_command_get(split, i + 1)));
        ucsd_list_add(arguments, launch->arena, ucsd_list_join(&items, launch->arena, ","));
    }
}

static void examine(ucsd_launch_t *launch, const ucsd_command_t *command)
{
    ucsd_launch_copy_environment(launch, UCSD_NAMES("HYDRA_HOST_FILE=", "HYDRA_BINDING=",
                                                    "MPIEXEC_TIMEOUT=", "MPIEXEC_PREFIX_"));
    rejoin_lists(launch, command);
    read_options(launch, &(ucsd_command_t){.arguments = launch->first.arguments});
    if (launch->hosts.count == 0) {
        ucsd_hosts_add_file(launch, ucsd_launch_getenv(launch, "HYDRA_HOST_FILE"));
    }
    ucsd_hosts_add_allocation(launch);
    launch->key = ucsd_endpoint_key(launch);
}

static void place(const ucsd_launch_t *launch, const ucsd_list_t *hosts, ucsd_list_t *arguments)
{
    ucsd_list_add_all(arguments, launch->arena, UCSD_NAMES("-ppn", "1", "-wdir", "/"));
    if (hosts->count > 0) {
        ucsd_list_add_all(arguments, launch->arena,
                          UCSD_NAMES("-hosts", ucsd_list_join(hosts, launch->arena, ","), "-n",
                                     ucsd_strf(launch->arena, "%zu", hosts->count)));
    }
}

/* Hydra gives a job no name, but the proxy above each rank has "--control-port HOST:PORT". */
static bool owns(const char *key, const ucsd_process_t *process, ucsd_arena_t *arena)
{
    while (process != NULL && strcmp(ucsd_basename(process->executable), "hydra_pmi_proxy") != 0) {
        process = process->parent > 1 ? ucsd_process_read(arena, process->parent) : NULL;
    }
    for (size_t i = 0; process != NULL && i + 1 < process->arguments.count; i++) {
        const char *endpoint = process->arguments.items[i + 1];
        const char *colon = strrchr(endpoint, ':');

        if (strcmp(process->arguments.items[i], "--control-port") == 0 && colon != NULL) {
            return ucsd_endpoint_matches(
                key, ucsd_strf(arena, "%.*s", (int)(colon - endpoint), endpoint), colon + 1, arena);
        }
    }
    return false;
}

/*
 * "=   PID 41 RUNNING AT n3", then "=   EXIT CODE: 9", a status of wait(). It has killed that
 * node's other ranks by then and names the first of them all, so only the host can be believed.
 */
static ucsd_news_t read_news(const char *line, ucsd_obituary_t *obituary)
{
    const ucsd_sigset_t usual = UCSD_FAULT_SIGNALS | UCSD_SIGNAL_BIT(SIGABRT) |
                                UCSD_SIGNAL_BIT(SIGKILL) | UCSD_SIGNAL_BIT(SIGTERM);
    ucsd_ending_t *ending = &obituary->ending;

    if (ucsd_starts_with(line, "=   ") && strstr(line, " RUNNING AT ") != NULL) {
        *obituary = (ucsd_obituary_t){.ending.rank = -1};
        ucsd_word_after(line, "RUNNING AT ", obituary->host, sizeof(obituary->host));
    }
    if (obituary->host[0] == '\0' ||
        !(ucsd_number_after(line, "=   EXIT CODE:", &ending->status) ||
          ucsd_number_after(line, "=   KILLED BY SIGNAL:", &ending->status))) {
        return UCSD_NEWS_NONE;
    }

    int signo = ending->status & 0x7f;
    ending->signal =
        signo > 0 && signo <= UCSD_SIGNAL_MAX && (usual & UCSD_SIGNAL_BIT(signo)) != 0 ? signo : 0;
    return UCSD_NEWS_ENDING;
}

const ucsd_launcher_t ucsd_hydra = {
    "hydra", UCSD_NAMES(UCSD_HYDRA_NAMES), prepare, hides_stderr, examine, place, owns, read_news};
