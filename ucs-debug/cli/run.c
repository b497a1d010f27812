/* ucs-debug run, and the same for a launcher in which the library finds itself. */
#include "cli/cli.h"
#include "job/streams.h"
#include "job/supervisor.h"
#include "launch/container.h"
#include "launch/hosts.h"
#include "launch/launcher.h"
#include "launch/path.h"
#include "protocol/environment.h"
#include "protocol/hearing.h"

#include <stdio.h>
#include <sys/random.h>

static void warn_for_all_ranks(const ucsd_setting_t *setting, void *warned)
{
    char key[UCSD_SETTING_KEY_SIZE];

    if (setting->problem != NULL) {
        ucsd_setting_warn(setting);
        ucsd_setting_key(setting, key);
        ucsd_text_add(warned, "%s.", key);
    }
}

static void check_options(ucsd_config_t *config)
{
    char keys[UCSD_OPTIONS_MAX * 2 * UCSD_SETTING_KEY_SIZE];
    ucsd_text_t warned = ucsd_text_init(keys, sizeof(keys));

    ucsd_config_load(config,
                     &(ucsd_config_sources_t){.observe = warn_for_all_ranks, .arg = &warned});
    if (warned.length > 0) {
        setenv(UCSD_WARNED_VARIABLE, keys, 1);
    }

    /* These are absolute now, and the ranks may start in another directory. */
    if (config->report_dir[0] != '\0') {
        setenv("UCS_REPORT_DIR", config->report_dir, 1);
    }
    if (config->cache_dir[0] != '\0') {
        setenv("UCS_CACHE_DIR", config->cache_dir, 1);
    }
}

/* The library's own default for this is lost on a program that defines its own. */
static void let_asan_start(void)
{
    const char *options = getenv("ASAN_OPTIONS");
    char *extended;

    if (options == NULL) {
        setenv("ASAN_OPTIONS", UCSD_ASAN_SETTING, 1);
    } else if (asprintf(&extended, UCSD_ASAN_SETTING ":%s", options) >= 0) {
        setenv("ASAN_OPTIONS", extended, 1);
        free(extended);
    }
}

static void make_token(char token[UCSD_TOKEN_LENGTH + 1])
{
    uint64_t random = (uint64_t)ucsd_now() << 24 ^ (uint64_t)getpid();

    if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0) {
        random = ucsd_hash(UCSD_HASH_SEED, &random, sizeof(random));
    }
    snprintf(token, UCSD_TOKEN_LENGTH + 1, "%016lx", random);
}

static const char *default_report_dir(ucsd_arena_t *arena)
{
    return ucsd_strf(arena, "ucs-debug-%s",
                     ucsd_allocation_id() ?: ucsd_strf(arena, "%d", getpid()));
}

/* Absolute, since the ranks may start in another directory. */
static const char *spool_path(const ucsd_run_t *run, ucsd_arena_t *arena)
{
    const char *path = ucsd_strf(arena, "%s/.spool-%s", run->report_dir, run->token);
    char here[PATH_MAX];

    if (path[0] != '/' && getcwd(here, sizeof(here)) != NULL) {
        return ucsd_strf(arena, "%s/%s", here, path);
    }
    return path;
}

static int start_job(const ucsd_supervised_t *command)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    char token[UCSD_TOKEN_LENGTH + 1];
    ucsd_config_t config;
    ucsd_run_t job = {.config = &config, .token = token};

    check_options(&config);
    let_asan_start();
    make_token(token);
    job.report_dir = config.report_dir[0] != '\0' ? config.report_dir : default_report_dir(&arena);
    job.spool = spool_path(&job, &arena);
    setenv(UCSD_TOKEN_VARIABLE, token, 1);
    setenv(UCSD_SPOOL_VARIABLE, job.spool, 1);
    unsetenv(UCSD_LAUNCHER_VARIABLE);
    unsetenv(UCSD_UNHEARD_VARIABLE);

    const char *preload = getenv("LD_PRELOAD") ?: "";
    if (strstr(preload, command->library) == NULL) {
        preload = ucsd_add_preload(&arena, preload,
                                   ucsd_library_for_any_program(command->library, &arena));
    }
    setenv("LD_PRELOAD", preload, 1);
    return ucsd_supervise(command, &job);
}

static int run(const ucsd_arguments_t *arguments)
{
    char library[PATH_MAX];

    if (arguments->operand_count == 0) {
        return ucsd_usage_error(&ucsd_run_command, "no command to run");
    }
    if (ucsd_find_library(library) != UCS_OK) {
        return EXIT_FAILURE;
    }
    ucsd_fill_closed_streams();
    return start_job(&(ucsd_supervised_t){
        .program = arguments->operands[0], .argv = arguments->operands, .library = library});
}

const ucsd_subcommand_t ucsd_run_command = {
    .name = "run",
    .summary = "Run a program or an MPI job, and explain its failures",
    .usage = "[FLAG...] [--] COMMAND...",
    .details =
        "Every rank on every node gets the library and these options. Input, output and\n"
        "signals pass through. When a rank fails, all ranks are read and reported as one job.\n"
        "The exit status is the command's, 128 + N for signal N, or 124 after --on-hang abort.\n",
    .examples = "ucs-debug run --hang-timeout 10m --on-hang abort srun ./app\n"
                "ucs-debug run mpirun -n 6 -H n1:2,n2:2,n3:2 ./app\n"
                "ucs-debug run --handle-errors bt,freeze --report-dir crashes ./job.sh\n",
    .wraps_command = true,
    .run = run,
};

static bool join_run(ucsd_journal_t *journal, const char *token)
{
    ucsd_journal_address_t address = {.token = token};
    char *rest;

    address.owner = (pid_t)strtol(getenv(UCSD_RUN_VARIABLE) ?: "", &rest, 10);
    address.fd = (int)strtol(rest, NULL, 10);
    return token != NULL && ucsd_journal_join(journal, &address);
}

/* As after a script's "exec mpirun", or behind Open MPI 5's mpirun, which becomes prterun. */
static bool is_directly_below(pid_t run)
{
    return getppid() == run && ucsd_is_relayed_by(run, STDERR_FILENO) &&
           (isatty(STDOUT_FILENO) || ucsd_process_shares_file(run, STDOUT_FILENO));
}

/* The library leaves a launcher alone that has its own pid in that variable. */
static int start_unchanged(const ucsd_supervised_t *command)
{
    char pid[16];

    snprintf(pid, sizeof(pid), "%d", getpid());
    setenv(UCSD_PREPARED_VARIABLE, pid, 1);
    return ucsd_execute(command->program, command->argv);
}

static int launch(const ucsd_arguments_t *arguments)
{
    const char *token = getenv(UCSD_TOKEN_VARIABLE);
    char library[PATH_MAX];
    ucsd_journal_t journal;

    if (arguments->operand_count < 2) {
        return ucsd_usage_error(&ucsd_launch_command, "only the library calls this");
    }

    ucsd_supervised_t command = {.program = arguments->operands[0],
                                 .argv = arguments->operands + 1,
                                 .library = library,
                                 .stands_in = true};
    const ucsd_launcher_t *launcher = ucsd_launcher_of_command(command.program, command.argv);
    if (ucsd_find_library(library) != UCS_OK) {
        return start_unchanged(&command);
    }
    if (launcher == NULL) {
        command.argv = ucsd_container_prepare(command.program, command.argv, library);
        return start_unchanged(&command);
    }

    /* Another launcher has started this one, and that has its supervisor. */
    if (token != NULL && getenv(UCSD_LAUNCHER_VARIABLE) != NULL) {
        return ucsd_launch(command.program, command.argv, library);
    }

    ucsd_fill_closed_streams();
    if (!join_run(&journal, token)) {
        return ucsd_starts_session(launcher, command.argv) ? start_unchanged(&command)
                                                           : start_job(&command);
    }
    if (!is_directly_below(journal.owner)) {
        return ucsd_supervise_for(&command, &journal, token);
    }
    ucsd_journal_add_launch(
        &journal, (ucsd_event_t){.identity.pid = getpid(), .launcher = launcher}, command.argv);
    return ucsd_launch(command.program, command.argv, library);
}

const ucsd_subcommand_t ucsd_launch_command = {
    .name = UCSD_LAUNCH_COMMAND,
    .usage = "EXECUTABLE ARGV...",
    .wraps_command = true,
    .run = launch,
};
