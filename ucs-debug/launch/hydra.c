/* Hydra, of MPICH and of Intel MPI. It forwards the whole environment, unless it is told not to. */
#include "base/text.h"
#include "launch/endings.h"
#include "launch/hosts.h"
#include "launch/path.h"
#include "launch/running.h"

#include <stdlib.h>
#include <sys/wait.h>

/* Its stdout and its stderr may be read out of order, by at most this long. */
#define REORDER_TIME (5 * UCSD_SECOND)

static const ucsd_syntax_t syntax = {
    .options[UCSD_TAKES_NOTHING] =
        "aps check_mpi disable-auto-cleanup|dac disable-hostname-propagation disable-x "
        "enable-auto-cleanup enable-hostname-propagation enable-x envall envnone gdb genvall "
        "genvnone help|h hybrid-hosts idb info|version mps noconf nolocal ordered-output "
        "pmi-aggregate pmi-noaggregate pmi-port pmi_args prefork prepend-rank|l "
        "prepend-timestamp print-all-exitcodes print-rank-map profile prot report-bindings rr "
        "silent-abort skip-launch-node trace trace-collectives trace-imbalance trace-pt2pt "
        "verbose|v|debug",
    .options[UCSD_TAKES_ONE] =
        "bind-to|binding bootstrap|launcher bootstrap-exec|launcher-exec bootstrap-exec-args "
        "branch-count configfile cpu-bind demux envexcl envlist errfile-pattern|errfile "
        "gdb-args gdba genvexcl genvlist gpath gpu-subdevs-per-proc gpus-per-proc|g grr gtool "
        "gtoolfile gwdir hostfile|f|machine|machinefile|machinelist|machines "
        "hosts|host|hostlist hosts-group iface localhost map-by membind memory-alloc-kinds "
        "nameserver np|n order-nodes outfile-pattern|outfile output-from path pmi-connect "
        "ppn|perhost prepend-pattern rankmap rmk s tmpdir topolib tune tva umask "
        "use-app-topology usize wdir",
    .options[UCSD_TAKES_SETTING] = "env genv",
    .allows_one_dash = true,
    .allows_equals = true,
    .ignores_case = true,
};

/* The -configfile, or the one that it reads by default; or NULL. */
static const char *config_file(const ucsd_parsed_t *parsed, const ucsd_list_t *environment,
                               ucsd_arena_t *arena)
{
    const char *home = ucsd_environment_get(environment, "HOME") ?: "";

    return ucsd_parsed_value(parsed, "configfile")
               ?: ucsd_environment_get(environment, "HYDRA_CONFIG_FILE")
                      ?: ucsd_strf(arena, "%s/.mpiexec.hydra.conf", home);
}

static bool limits_variables(const ucsd_list_t *options)
{
    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, options) {
        if (ucsd_option_is(option, "genvnone genvlist genvexcl envnone envlist envexcl")) {
            return true;
        }
    }
    return false;
}

static bool sets_globally(const ucsd_list_t *options, const char *name)
{
    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, options) {
        const char *setting = option->values[0].text;

        if (ucsd_option_is(option, "genv") && ucsd_starts_with(setting, name) &&
            strcspn(setting, "=") == strlen(name)) {
            return true;
        }
    }
    return false;
}

static void merge_preload(ucsd_command_t *command, const ucsd_launcher_option_t *option)
{
    const ucsd_option_value_t *values = option->values;

    if (strcmp(values[0].text, "LD_PRELOAD") == 0) {
        ucsd_command_set(command, &values[1],
                         ucsd_add_preload(&command->arena, values[1].text, command->library));
    } else {
        ucsd_command_set(command, &values[0], ucsd_command_merge(command, values[0].text));
    }
}

static void prepare(ucsd_command_t *command)
{
    const ucsd_list_t *options = &command->parsed.options;
    ucsd_list_t environment = {0};

    ucsd_list_add_all(&environment, &command->arena, (const char *const *)environ);
    const char *file = config_file(&command->parsed, &environment, &command->arena);
    ucsd_list_t in_file = ucsd_read_option_file(&syntax, NULL, file, &command->arena);

    ucsd_command_check_file(file);
    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, options) {
        if (option->takes == UCSD_TAKES_SETTING) {
            merge_preload(command, option);
        }
    }
    if (!limits_variables(options) && !limits_variables(&in_file) && getenv("HYDRA_ENV") == NULL &&
        getenv("I_MPI_HYDRA_ENV") == NULL) {
        return;
    }
    UCSD_FOR_EACH (const char, name, &command->variables) {
        if (!sets_globally(options, name) && !sets_globally(&in_file, name)) {
            ucsd_command_insert(command, 1, UCSD_NAMES("-genv", name, getenv(name)));
        }
    }
}

static bool hides_stderr(const ucsd_command_t *command)
{
    return ucsd_parsed_value(&command->parsed, "errfile-pattern") != NULL;
}

static void read_options(ucsd_launch_t *launch, const ucsd_list_t *options)
{
    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, options) {
        if (ucsd_option_is(option, "hosts hosts-group")) {
            ucsd_hosts_add_list(launch, option->values[0].text);
        } else if (ucsd_option_is(option, "hostfile")) {
            ucsd_hosts_add_file(launch, option->values[0].text);
        } else if (ucsd_option_is(option, "bootstrap bootstrap-exec bootstrap-exec-args rmk demux "
                                          "iface localhost disable-x enable-x "
                                          "disable-hostname-propagation")) {
            ucsd_option_copy(option, "-", &launch->second.arguments, launch->arena);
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

/* The items from @a index_p on, as one list. A number is a count of slots, and is left out. */
static const char *join_items(ucsd_launch_t *launch, const ucsd_list_t *split, size_t *index_p)
{
    ucsd_list_t items = {0};

    do {
        const char *item = split->items[(*index_p)++];

        if (item[strspn(item, "0123456789")] != '\0') {
            ucsd_list_add(&items, launch->arena, item);
        }
    } while (*index_p < split->count && !ends_list(launch, split->items[*index_p]));
    return ucsd_list_join(&items, launch->arena, ",");
}

/* Hydra splits lists in place, so /proc shows "n1:2,n2:2" as the arguments n1, 2, n2 and 2. */
static ucsd_list_t rejoin_lists(ucsd_launch_t *launch, const ucsd_list_t *split)
{
    const char *const *lists =
        UCSD_NAMES("hosts", "host", "hostlist", "genvlist", "envlist", "genvexcl", "envexcl");
    ucsd_list_t arguments = {0};

    for (size_t next = 0; next < split->count;) {
        const char *word = split->items[next++];

        ucsd_list_add(&arguments, launch->arena, word);
        if (word[0] == '-' && ucsd_is_one_of(word + strspn(word, "-"), lists) &&
            next < split->count) {
            ucsd_list_add(&arguments, launch->arena, join_items(launch, split, &next));
        }
    }
    return arguments;
}

static void examine(ucsd_launch_t *launch)
{
    ucsd_list_t arguments = rejoin_lists(launch, &launch->first.arguments);
    ucsd_parsed_t parsed = ucsd_syntax_parse(&syntax, &arguments, launch->arena);
    ucsd_list_t in_file = ucsd_read_option_file(
        &syntax, launch->first.directory,
        config_file(&parsed, &launch->first.environment, launch->arena), launch->arena);

    ucsd_launch_copy_environment(
        launch, UCSD_NAMES("HYDRA_HOST_FILE=", "I_MPI_HYDRA_HOST_FILE=", "HYDRA_BINDING=",
                           "I_MPI_GTOOL=", "MPIEXEC_TIMEOUT=", "MPIEXEC_PREFIX_"));
    read_options(launch, &parsed.options);
    read_options(launch, &in_file);
    if (launch->hosts.count == 0) {
        ucsd_hosts_add_file(launch, ucsd_launch_getenv(launch, "HYDRA_HOST_FILE"));
        ucsd_hosts_add_file(launch, ucsd_launch_getenv(launch, "I_MPI_HYDRA_HOST_FILE"));
    }
    ucsd_hosts_add_allocation(launch);
    launch->key = ucsd_strf(launch->arena, "%s,pid%08x", ucsd_endpoint_key(launch),
                            __builtin_bswap32((uint32_t)launch->pid));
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

/*
 * MPICH gives a job no name, but the proxy above each rank has "--control-port HOST:PORT". Intel's
 * proxies lose their "--upstream-port" when they start. Its ranks have an id that begins with the
 * bytes of mpiexec's pid.
 */
static bool owns(const char *key, const ucsd_process_t *process, ucsd_arena_t *arena)
{
    const char *id = ucsd_environment_get(&process->environment, "I_MPI_HYDRA_UUID");

    if (id != NULL) {
        return ucsd_ends_with(key, ucsd_strf(arena, ",pid%.8s", id));
    }

    const char *endpoint =
        ucsd_ancestor_option(process, "hydra_pmi_proxy", "--control-port", arena);
    const char *colon = endpoint != NULL ? strrchr(endpoint, ':') : NULL;
    return colon != NULL &&
           ucsd_endpoint_matches(key, ucsd_strf(arena, "%.*s", (int)(colon - endpoint), endpoint),
                                 colon + 1, arena);
}

/* Intel names every rank that a signal ended, also those that it killed itself. */
static ucsd_message_kind_t read_intel_signal(int signo, ucsd_ending_message_t *message)
{
    if (signo == SIGKILL) {
        *message = (ucsd_ending_message_t){.ending = {.rank = -1, .may_be_launchers = true}};
    }
    message->ending.signal = signo;
    return UCSD_SAYS_ENDING;
}

/*
 * MPICH kills the other ranks of the node, and then prints the status of the first that a signal
 * ended. So SIGKILL may be a bystander's, and its last lines must say more. SIGHUP is what it makes
 * up for a rank that closed its connection.
 */
static ucsd_message_kind_t read_exit_code(int status, ucsd_ending_message_t *message)
{
    int signo = WTERMSIG(status);

    message->ending = (ucsd_ending_t){.rank = -1, .signal = signo};
    if (signo == SIGKILL && ucsd_now() >= message->ending_job_until) {
        message->is_pending = true;
        return UCSD_SAYS_ALARM;
    }
    return signo > SIGHUP && signo <= UCSD_SIGNAL_MAX ? UCSD_SAYS_ENDING : UCSD_SAYS_ALARM;
}

/* This is the bitwise OR of all ranks' statuses: SIGTRAP and a bystander's SIGKILL make SIGPIPE. */
static ucsd_message_kind_t read_exit_string(int mixed, ucsd_ending_message_t *message)
{
    message->is_pending = false;
    message->ending.may_be_launchers = true;
    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        if ((signo | SIGKILL) == mixed) {
            message->ending.possible_signals |= UCSD_SIGNAL_BIT(signo);
        }
    }
    return UCSD_SAYS_ENDING;
}

/*
 * MPICH: "=   PID 41 RUNNING AT n3", "=   EXIT CODE: 9", and at last either "YOUR APPLICATION
 * TERMINATED WITH THE EXIT STRING: Killed (signal 9)" or errors of "[mpiexec@head]".
 * Intel: "=   RANK 4 PID 41 RUNNING AT n3", then "=   KILLED BY SIGNAL: 9 (Killed)".
 */
static ucsd_message_kind_t read_ending(const char *line, ucsd_ending_message_t *message)
{
    int number;

    if (ucsd_starts_with(line, "=   ") && strstr(line, " RUNNING AT ") != NULL) {
        *message = (ucsd_ending_message_t){.ending.rank = -1,
                                           .ending_job_until = message->ending_job_until};
        ucsd_number_after(line, "=   RANK ", &message->ending.rank);
        ucsd_number_after(line, " PID ", &message->ending.pid);
        ucsd_word_after(line, "RUNNING AT ", message->host, sizeof(message->host));
    } else if (ucsd_starts_with(line, "[mpiexec@") &&
               strstr(line, "error waiting for completion") != NULL) {
        message->ending_job_until = ucsd_deadline(REORDER_TIME);
        if (message->is_pending) {
            message->is_pending = false;
            return UCSD_SAYS_ENDING;
        }
    } else if (message->is_pending && strstr(line, " EXIT STRING: ") != NULL &&
               ucsd_number_after(line, "(signal ", &number)) {
        return read_exit_string(number, message);
    } else if (message->host[0] != '\0' && ucsd_number_after(line, "=   EXIT CODE:", &number)) {
        return read_exit_code(number, message);
    } else if (message->host[0] != '\0' &&
               ucsd_number_after(line, "=   KILLED BY SIGNAL:", &number)) {
        return read_intel_signal(number, message);
    }
    return UCSD_SAYS_NOTHING;
}

const ucsd_launcher_t ucsd_hydra = {
    .kind = "hydra",
    .commands = UCSD_NAMES("mpirun", "mpiexec", "mpirun.mpich"),
    .version_signs = UCSD_NAMES("HYDRA", "Intel(R) MPI Library"),
    .ending_starts = UCSD_NAMES("=   ", "YOUR APPLICATION ", "[mpiexec@"),
    .missing_program_sign = "execvp error",
    .syntax = &syntax,
    .prepare = prepare,
    .hides_stderr = hides_stderr,
    .examine = examine,
    .place = place,
    .owns = owns,
    .read_ending = read_ending,
};
