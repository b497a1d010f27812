/* Open MPI. It forwards only what it is told to, and -x holds for one program of an MPMD line. */
#include "base/output.h"
#include "base/text.h"
#include "launch/endings.h"
#include "launch/hosts.h"
#include "launch/open_mpi_parameters.h"
#include "launch/running.h"

#include <stdlib.h>

/* Version 4 keeps the -x lines of its files here. Unlike mca_base_env_list, it tolerates -x. */
#define FILE_EXPORTS UCSD_MCA "mca_base_env_list_internal"

static const ucsd_syntax_t version_4_syntax = {
    .options[UCSD_TAKES_NOTHING] =
        "allow-run-as-root bind-to-core bind-to-socket bycore bynode byslot continuous crdebug "
        "debug debug-daemons debug-daemons-file debug-devel|d disable-recovery "
        "display-allocation display-devel-allocation display-devel-map display-diffable-map "
        "display-map display-topo do-not-launch do-not-resolve dvm enable-instant-on-support "
        "enable-recovery fwd-mpirun-port get-stack-traces index-argv-by-rank "
        "leave-session-attached merge-stderr-to-stdout nolocal nooversubscribe noprefix novm "
        "output-proctable oversubscribe pernode preload-binary|s quiet|q report-bindings "
        "report-child-jobs-separately report-state-on-timeout set-cwd-to-session-dir "
        "show-progress tag-output timestamp-output tv use-hwthread-cpus use-regexp verbose|v "
        "version|V xml",
    .options[UCSD_TAKES_ONE] =
        "N am app bind-to cartofile|cf cpu-list cpu-set cpus-per-proc cpus-per-rank debugger "
        "default-hostfile help|h hnp host|H hostfile|machinefile launch-agent map-by "
        "max-restarts max-vm-size np|n|c npernode npersocket ompi-server output-filename path "
        "personality ppr prefix preload-files rank-by rankfile|rf report-events report-pid "
        "report-uri sstore-load stdin timeout tune wdir|wd x xml-file xterm",
    .options[UCSD_TAKES_TWO] = "gmca mca",
    .clusters = UCSD_CLUSTERS_VALUES_FOLLOW,
    .allows_one_dash = true,
};

/* With the options of prterun and prun, which are the same program. */
static const ucsd_syntax_t version_5_syntax = {
    .options[UCSD_TAKES_NOTHING] =
        "allow-run-as-root bind-to-core bycore bynode byslot continuous daemonize debug "
        "debug-daemons debug-daemons-file disable-recovery display-allocation display-comm "
        "display-comm-finalize display-devel-allocation display-devel-map display-map "
        "do-not-connect do-not-launch enable-recovery get-stack-traces hetero-nodes "
        "leave-session-attached merge-stderr-to-stdout no-aggregate-help no-app-prefix "
        "no-ready-msg nolocal nooversubscribe noprefix oversubscribe parsable|parseable|p "
        "pernode preload-binary|s report-bindings report-child-jobs-separately "
        "report-state-on-timeout set-cwd-to-session-dir set-sid show-progress soft stop-in-app "
        "stop-in-init stop-on-exec system-server system-server-first system-server-only "
        "tag-output test-suicide timestamp-output uniform-nodes use-hwthread-cpus verbose|v "
        "version|V xml",
    .options[UCSD_TAKES_ATTACHED] = "fwd-environment help|h output-proctable",
    .options[UCSD_TAKES_ONE] =
        "N add-host add-hostfile am|amca app app-pmix-prefix arch bind-to|bindto cpu-list "
        "cpu-set cpus-per-proc cpus-per-rank default-hostfile display display-topo dvm dvm-uri "
        "file forward-signals gpu-support host|H hostfile|machinefile initial-errhandler "
        "keepalive launch-agent map-by|mapby max-restarts max-vm-size memory-alloc-kinds "
        "namespace np|n|c npernode npersocket num-connect-retries output output-directory "
        "output-filename path personality pid pmix-prefix ppr prefix preload-files pset "
        "rank-by|rankby rankfile report-pid report-uri runtime-options|rtos set-env singleton "
        "spawn-timeout stdin stream-buffering timeout tmpdir tune unset-env wait-to-connect "
        "wdir|wd with-ft x xterm",
    .options[UCSD_TAKES_TWO] =
        "append-env gmca gomca gpmixmca mca omca pmixmca prepend-env prtemca",
    .clusters = UCSD_CLUSTERS_GETOPT,
    .allows_one_dash = true,
    .allows_equals = true,
    .allows_abbreviations = true,
};

static void merge_preloads(ucsd_command_t *command)
{
    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, &command->parsed.options) {
        const ucsd_option_value_t *value = &option->values[0];

        if (ucsd_option_is(option, "x set-env")) {
            ucsd_command_set(command, value, ucsd_command_merge(command, value->text));
        } else if (ucsd_option_is(option, "app")) {
            ucsd_command_check_file(value->text);
        }
    }
}

/* Ours come first in each program's options, so that the user's own -x wins. */
static void add_x_options(ucsd_command_t *command, const char *files_preload)
{
    UCSD_FOR_EACH (const size_t, start, &command->parsed.starts) {
        UCSD_FOR_EACH (const char, name, &command->variables) {
            bool is_from_file = files_preload != NULL && strcmp(name, "LD_PRELOAD") == 0;
            const char *setting = is_from_file ? ucsd_command_merge(command, files_preload) : name;

            ucsd_command_insert(command, *start, UCSD_NAMES("-x", setting));
        }
    }
}

static ucsd_program_t as_program(ucsd_command_t *command)
{
    ucsd_program_t program = {.executable = command->executable};

    ucsd_list_add_all(&program.environment, &command->arena, (const char *const *)environ);
    return program;
}

/* Whether the part that could not be read may set mca_base_env_list. */
static bool may_hide_list(const ucsd_command_t *command)
{
    for (size_t i = command->parsed.unknown; i > 0 && i < command->arguments.count; i++) {
        if (strstr(command->arguments.items[i], UCSD_ENV_LIST) != NULL) {
            return true;
        }
    }
    return false;
}

static void extend_list(ucsd_command_t *command, const ucsd_forwarding_t *found)
{
    const char *list = ucsd_command_extend_list(command, found->list, found->separator);
    bool is_on_command_line = false;

    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, &command->parsed.options) {
        if (ucsd_sets_parameter(option, UCSD_ENV_LIST)) {
            ucsd_command_set(command, &option->values[1], list);
            is_on_command_line = true;
        }
    }
    if (!is_on_command_line) {
        setenv(UCSD_MCA UCSD_ENV_LIST, list, 1);
    }
}

/* With mca_base_env_list, any -x is fatal; and setting FILE_EXPORTS would hide the files' own. */
static void prepare_version_4(ucsd_command_t *command)
{
    ucsd_program_t mpirun = as_program(command);
    ucsd_forwarding_t found = ucsd_open_mpi_forwarding(&mpirun, &command->parsed, &command->arena);

    merge_preloads(command);
    if (may_hide_list(command)) {
        return;
    }
    if (found.is_list_fixed) {
        ucsd_warn("openmpi-mca-params-override.conf fixes " UCSD_ENV_LIST ", so the ranks on other "
                  "nodes run without ucs-debug");
    } else if (found.list != NULL) {
        extend_list(command, &found);
    } else if (found.has_exports || command->parsed.unknown != 0) {
        add_x_options(command, found.preload);
    } else {
        setenv(FILE_EXPORTS, ucsd_command_extend_list(command, getenv(FILE_EXPORTS), ';'), 1);
    }
}

/* mpirun becomes prterun with this personality. No other reads mca_base_env_list. */
static bool has_open_mpi_personality(const ucsd_command_t *command)
{
    const char *name = ucsd_parsed_value(&command->parsed, "personality");

    return strstr(name ?: getenv("PRTE_MCA_schizo_proxy") ?: "", "ompi") != NULL;
}

/* A list on the command line replaces the variable's. A tuning file only adds to it. */
static void prepare_version_5(ucsd_command_t *command)
{
    ucsd_program_t mpirun = as_program(command);
    ucsd_forwarding_t tuning = ucsd_open_mpi_tuning(&mpirun, &command->parsed, &command->arena);
    ucsd_list_t tuned = ucsd_list_split(tuning.list, &command->arena, ";");
    const char *preload = ucsd_environment_get(&tuned, "LD_PRELOAD");

    merge_preloads(command);
    if (!has_open_mpi_personality(command)) {
        /* Under its own name, prte starts daemons and no job. */
        if (strcmp(ucsd_basename(command->arguments.items[0]), "prte") != 0) {
            add_x_options(command, NULL);
        }
        return;
    }

    setenv(UCSD_MCA UCSD_ENV_LIST,
           ucsd_command_extend_list(command, getenv(UCSD_MCA UCSD_ENV_LIST), ';'), 1);
    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, &command->parsed.options) {
        if (ucsd_sets_parameter(option, UCSD_ENV_LIST)) {
            ucsd_command_set(command, &option->values[1],
                             ucsd_command_extend_list(command, option->values[1].text, ';'));
        }
    }
    if (preload != NULL) {
        add_x_options(command, ucsd_strf(&command->arena, "LD_PRELOAD=%s", preload));
    } else if (tuning.preload != NULL) {
        add_x_options(command, tuning.preload);
    }
}

static bool hides_stderr(const ucsd_command_t *command)
{
    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, &command->parsed.options) {
        if (ucsd_option_is(option, "output output-filename output-directory") &&
            strcasestr(option->values[0].text, "nocopy") != NULL) {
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

static void add_hosts(ucsd_launch_t *launch, const ucsd_list_t *options)
{
    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, options) {
        const char *value = option->values[0].text;
        const char *map_file = strcasestr(value, "file=");

        if (ucsd_option_is(option, "host")) {
            ucsd_hosts_add_list(launch, value);
        } else if (ucsd_option_is(option, "hostfile default-hostfile rankfile")) {
            ucsd_hosts_add_file(launch, value);
        } else if (ucsd_option_is(option, "map-by") && map_file != NULL) {
            ucsd_hosts_add_file(launch, map_file + strlen("file="));
        }
    }
}

static bool says_how_to_reach_nodes(const ucsd_launcher_option_t *option)
{
    if (ucsd_ends_with(option->name, "mca")) {
        return !ucsd_starts_with_one_of(option->values[0].text, UCSD_NAMES(JOBS_OWN("")));
    }
    return ucsd_option_is(option, "prefix noprefix launch-agent allow-run-as-root am tune "
                                  "personality dvm dvm-uri");
}

/* The collector may need it to start. Version 4 refuses -x beside a list in one of its files. */
static void forward_library_path(ucsd_launch_t *launch)
{
    ucsd_program_t *second = &launch->second;
    ucsd_arena_t *arena = launch->arena;
    ucsd_parsed_t parsed = ucsd_syntax_parse(launch->launcher->syntax, &second->arguments, arena);

    if (launch->launcher == &ucsd_open_mpi_4 &&
        ucsd_open_mpi_forwarding(second, &parsed, arena).list != NULL) {
        ucsd_list_add(&second->environment, arena, UCSD_MCA UCSD_ENV_LIST "=LD_LIBRARY_PATH");
    } else {
        ucsd_list_add_all(&second->arguments, arena, UCSD_NAMES("-x", "LD_LIBRARY_PATH"));
    }
}

static const char *namespace_key(const ucsd_launch_t *launch)
{
    ucsd_identity_t here;

    ucsd_identity_read_host(&here);
    return ucsd_strf(launch->arena, "%s,-%d@", here.host, launch->pid);
}

static void examine(ucsd_launch_t *launch)
{
    const ucsd_syntax_t *syntax = launch->launcher->syntax;
    ucsd_parsed_t parsed = ucsd_syntax_parse(syntax, &launch->first.arguments, launch->arena);
    ucsd_list_t in_file = ucsd_read_option_file(syntax, launch->first.directory,
                                                ucsd_parsed_value(&parsed, "app"), launch->arena);

    ucsd_launch_copy_environment(
        launch, UCSD_NAMES(JOBS_OWN(UCSD_MCA), JOBS_OWN("PRTE_MCA_"), "MPIEXEC_TIMEOUT="));
    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, &parsed.options) {
        if (says_how_to_reach_nodes(option)) {
            ucsd_option_copy(option, "--", &launch->second.arguments, launch->arena);
        }
    }
    if (ucsd_launch_getenv(launch, "LD_LIBRARY_PATH") != NULL) {
        forward_library_path(launch);
    }

    add_hosts(launch, &parsed.options);
    add_hosts(launch, &in_file);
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
    const char *address = strstr(
        ucsd_environment_get(&process->environment, UCSD_MCA "orte_hnp_uri") ?: "", "tcp://");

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
static ucsd_message_kind_t read_ending(const char *line, ucsd_ending_message_t *message)
{
    ucsd_ending_t *ending = &message->ending;
    const char *noticed = strstr(line, " noticed that process rank ");
    int number = 0;

    if (ucsd_starts_with(line, "Primary job ") &&
        strstr(line, "terminated normally, but") != NULL) {
        return UCSD_SAYS_ALARM;
    }
    if (noticed != NULL ||
        (ucsd_starts_with(line, "  Process name: [") && strchr(line, ',') != NULL)) {
        *message = (ucsd_ending_message_t){.lines_left = 3};
        ucsd_number_after(noticed ?: strrchr(line, ','), noticed != NULL ? "rank " : ",",
                          &ending->rank);
    }
    if (message->lines_left == 0) {
        return UCSD_SAYS_NOTHING;
    }

    message->lines_left--;
    ucsd_number_after(line, "with PID ", &ending->pid);
    ucsd_word_after(line, "node ", message->host, sizeof(message->host));
    if (ucsd_number_after(line, "signal ", &ending->signal) ||
        ucsd_number_after(line, "Exit code:", &number)) {
        if (ending->signal == 0) {
            ucsd_ending_set_status(ending, number);
        }
        message->lines_left = 0;
        return UCSD_SAYS_ENDING;
    }
    return UCSD_SAYS_NOTHING;
}

const ucsd_launcher_t ucsd_open_mpi_4 = {
    .kind = "open-mpi-4",
    .commands = UCSD_NAMES("mpirun", "mpiexec", "mpirun.openmpi"),
    .version_signs = UCSD_NAMES("(Open MPI) 4", "(OpenRTE)"),
    .ending_starts = UCSD_NAMES("mpi", "orte", "Primary", "  Process"),
    .missing_program_sign = "unable to launch the specified",
    .may_linger = true,
    .syntax = &version_4_syntax,
    .prepare = prepare_version_4,
    .hides_stderr = hides_stderr,
    .examine = examine,
    .place = place,
    .owns = version_4_owns,
    .read_ending = read_ending,
};

const ucsd_launcher_t ucsd_open_mpi_5 = {
    .kind = "open-mpi-5",
    .commands = UCSD_NAMES("mpirun", "mpiexec", "mpirun.openmpi", "prterun"),
    .version_signs = UCSD_NAMES("(Open MPI) 5", "(PRRTE)"),
    .ending_starts = UCSD_NAMES("mpi", "prte", "prun", "Primary", "  Process"),
    .missing_program_sign = "unable to launch the specified",
    .session_option = "daemonize",
    .syntax = &version_5_syntax,
    .prepare = prepare_version_5,
    .hides_stderr = hides_stderr,
    .examine = examine,
    .place = place,
    .owns = version_5_owns,
    .read_ending = read_ending,
};
