/*
 * PyTorch's torchrun. Each node has its own, which passes its whole environment on to the workers
 * there and cannot start anything elsewhere. So the second job is one of ours: see job/peers.h.
 */
#include "launch/torchrun.h"

#include "capture/proc.h"
#include "launch/endings.h"
#include "launch/running.h"
#include "protocol/environment.h"
#include "protocol/torchrun.h"

#include <ctype.h>
#include <stdlib.h>

#define ANCESTORS_MAX 64

/* From "host" to "exitcode" in its closing list of failures. */
#define ENTRY_LINES 2

/* Of all versions from 1.9 on. */
static const ucsd_syntax_t syntax = {
    .options[UCSD_TAKES_NOTHING] =
        "help|h module|m no-python|no_python run-path|run_path standalone use-env|use_env "
        "virtual-local-rank|virtual_local_rank",
    .options[UCSD_TAKES_ONE] =
        "duplicate-stderr-filters|duplicate_stderr_filters "
        "duplicate-stdout-filters|duplicate_stdout_filters event-log-handler|event_log_handler "
        "local-addr|local_addr local-ranks-filter|local_ranks_filter log-dir|log_dir "
        "logs-specs|logs_specs master-addr|master_addr master-port|master_port "
        "max-restarts|max_restarts monitor-interval|monitor_interval nnodes node-rank|node_rank "
        "nproc-per-node|nproc_per_node numa-binding|numa_binding rdzv-backend|rdzv_backend "
        "rdzv-conf|rdzv_conf rdzv-endpoint|rdzv_endpoint rdzv-id|rdzv_id redirects|r role "
        "shutdown-timeout|shutdown_timeout signals-to-handle|signals_to_handle "
        "start-method|start_method tee|t",
    .clusters = UCSD_CLUSTERS_GETOPT,
    .allows_equals = true,
    .allows_abbreviations = true,
};

typedef struct {
    ucsd_parsed_t parsed;
    const ucsd_list_t *environment;
    ucsd_arena_t *arena;
} settings_t;

static settings_t read_settings(const ucsd_list_t *arguments, const ucsd_list_t *environment,
                                ucsd_arena_t *arena)
{
    size_t word = ucsd_torchrun_word((char *const *)arguments->items);
    const ucsd_list_t own = {arguments->items + word, arguments->count - word};

    return (settings_t){ucsd_syntax_parse(&syntax, &own, arena), environment, arena};
}

/* An option may also be given as a variable: --master-addr as PET_MASTER_ADDR. */
static const char *setting_of(const settings_t *settings, const char *option)
{
    char *variable = ucsd_strf(settings->arena, "PET_%s", option);

    for (char *at = variable; *at != '\0'; at++) {
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    }
    return ucsd_parsed_value(&settings->parsed, option)
               ?: ucsd_environment_get(settings->environment, variable) ?: "";
}

/* --nnodes is a number, or "LEAST:MOST". */
static int count_peers(const settings_t *settings)
{
    const char *nodes = setting_of(settings, "nnodes");
    long most = strtol(strchr(nodes, ':') != NULL ? strchr(nodes, ':') + 1 : nodes, NULL, 10);

    return most > 1 && most < UCSD_RANKS_MAX ? (int)most - 1 : 0;
}

/* The torchruns of one job have nothing in common but the place where they meet. */
static const char *key_of(const settings_t *settings, pid_t pid)
{
    ucsd_arena_t *arena = settings->arena;
    const char *place = setting_of(settings, "rdzv-endpoint");

    if (count_peers(settings) == 0) {
        return ucsd_strf(arena, "%d", pid);
    }
    if (place[0] == '\0') {
        place = ucsd_strf(arena, "%s:%s", setting_of(settings, "master-addr"),
                          setting_of(settings, "master-port"));
    }
    place = ucsd_strf(arena, "%s %s", place, setting_of(settings, "rdzv-id"));
    return ucsd_strf(arena, "%016lx", ucsd_hash(UCSD_HASH_SEED, place, strlen(place)));
}

/* The default report directory differs from node to node, so the spool is then beside it. */
static void examine(ucsd_launch_t *launch)
{
    ucsd_arena_t *arena = launch->arena;
    settings_t settings =
        read_settings(&launch->first.arguments, &launch->first.environment, arena);
    const char *token = ucsd_launch_getenv(launch, UCSD_TOKEN_VARIABLE);
    const char *directory = ucsd_launch_getenv(launch, "UCS_REPORT_DIR") ?: "";

    launch->key = key_of(&settings, launch->pid);
    launch->second = (ucsd_program_t){0};
    if (count_peers(&settings) == 0) {
        ucsd_identity_t here;

        ucsd_identity_read_host(&here);
        ucsd_list_add(&launch->hosts, arena, ucsd_keep(arena, here.host));
    }
    if (count_peers(&settings) == 0 || token == NULL) {
        return;
    }

    ucsd_peers_t *peers = UCSD_NEW(arena, ucsd_peers_t);
    directory = directory[0] == '/' ? directory : launch->first.directory ?: ".";
    *peers = (ucsd_peers_t){.spool = ucsd_strf(arena, "%s/.spool-%s", directory, launch->key),
                            .name = ucsd_strf(arena, "%s-%d", token, launch->pid),
                            .count = count_peers(&settings)};
    launch->peers = peers;
    launch->second.executable = ucsd_proc_link(arena, getpid(), "exe");
    ucsd_list_add(&launch->second.arguments, arena, "ucs-debug");
}

static void ask_peers(const ucsd_launch_t *launch, const ucsd_list_t *hosts, ucsd_list_t *arguments)
{
    const ucsd_peers_t *peers = launch->peers;

    (void)hosts;
    ucsd_list_add_all(arguments, launch->arena,
                      UCSD_NAMES(UCSD_PEERS_COMMAND, peers->spool, peers->name,
                                 ucsd_strf(launch->arena, "%d", peers->count)));
}

static bool owns(const char *key, const ucsd_process_t *process, ucsd_arena_t *arena)
{
    for (int depth = 0; process != NULL && depth < ANCESTORS_MAX; depth++) {
        if (ucsd_process_is_torchrun(process)) {
            settings_t settings = read_settings(&process->arguments, &process->environment, arena);

            return strcmp(key_of(&settings, process->identity.pid), key) == 0;
        }
        process = ucsd_process_read(arena, process->parent);
    }
    return false;
}

/* A negative code is a signal. */
static bool read_exit_code(const char *text, ucsd_ending_t *ending)
{
    int status;

    ucsd_number_after(text, "(pid:", &ending->pid);
    if (!ucsd_number_after(text, ":", &status)) {
        return ucsd_number_after(text, ": -", &ending->signal);
    }
    ucsd_ending_set_status(ending, status);
    return true;
}

/*
 * When it has ended a node's workers after a failure, it logs
 * "E0412 ...] failed (exitcode: -9) local_rank: 1 (pid: 4711) of binary: ...", which names no host.
 * When it gives up, it lists each failure with lines for the host, the rank and the exit code.
 */
static ucsd_message_kind_t read_ending(const char *line, ucsd_ending_message_t *message)
{
    ucsd_ending_t *ending = &message->ending;
    const char *logged = strstr(line, "failed (exitcode:");

    if (logged != NULL) {
        *message = (ucsd_ending_message_t){0};
        return ucsd_number_after(logged, "local_rank:", &ending->rank) &&
                       read_exit_code(logged, ending)
                   ? UCSD_SAYS_ENDING
                   : UCSD_SAYS_NOTHING;
    }
    if (ucsd_starts_with(line, "  host      : ")) {
        *message = (ucsd_ending_message_t){.ending.rank = -1, .lines_left = ENTRY_LINES};
        ucsd_word_after(line, ": ", message->host, sizeof(message->host));
        return UCSD_SAYS_NOTHING;
    }
    if (message->lines_left == 0) {
        return UCSD_SAYS_NOTHING;
    }

    message->lines_left--;
    ucsd_number_after(line, "  rank      :", &ending->rank);

    /* SIGTERM is how it ends the workers that have not failed. */
    return ucsd_starts_with(line, "  exitcode  :") && read_exit_code(line, ending) &&
                   ending->signal != SIGTERM
               ? UCSD_SAYS_ENDING
               : UCSD_SAYS_NOTHING;
}

/* `doctor` does not look for it, since it takes seconds to start. */
const ucsd_launcher_t ucsd_torchrun = {
    .kind = "torchrun",
    .commands = (const char *const[]){NULL},
    .version_signs = (const char *const[]){NULL},
    .ending_starts = UCSD_NAMES("E0", "E1", "ERROR:torch", "[20", "  host      : "),
    .missing_program_sign = UCSD_PEERS_COMMAND,
    .has_workers = true,
    .examine = examine,
    .place = ask_peers,
    .owns = owns,
    .read_ending = read_ending,
};
