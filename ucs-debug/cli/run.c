/* ucs-debug run, and its second half for launchers that a script starts. */
#include "cli/cli.h"
#include "job/supervisor.h"
#include "launch/launcher.h"
#include "launch/path.h"
#include "protocol/environment.h"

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

static int run(const ucsd_arguments_t *arguments)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    char token[UCSD_TOKEN_LENGTH + 1];
    char library[PATH_MAX];
    ucsd_config_t config;

    if (arguments->operand_count == 0) {
        return ucsd_usage_error(&ucsd_run_command, "no command to run");
    }
    if (ucsd_find_library(library) != UCS_OK) {
        return EXIT_FAILURE;
    }

    check_options(&config);
    let_asan_start();
    make_token(token);
    setenv(UCSD_TOKEN_VARIABLE, token, 1);
    setenv(UCSD_RUN_VARIABLE, ucsd_strf(&arena, "%d", getpid()), 1);
    unsetenv(UCSD_LAUNCHER_VARIABLE);

    const char *preload = getenv("LD_PRELOAD") ?: "";
    if (strstr(preload, library) == NULL) {
        preload = ucsd_add_preload(&arena, preload, ucsd_library_for_any_program(library, &arena));
    }
    setenv("LD_PRELOAD", preload, 1);
    return ucsd_supervise(arguments->operands, library, token, &config);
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

static int launch(const ucsd_arguments_t *arguments)
{
    char library[PATH_MAX];

    if (arguments->operand_count < 2) {
        return ucsd_usage_error(&ucsd_launch_command, "only the library calls this");
    }
    if (ucsd_find_library(library) != UCS_OK) {
        return EXIT_FAILURE;
    }
    return ucsd_launch(arguments->operands[0], arguments->operands + 1, library);
}

const ucsd_subcommand_t ucsd_launch_command = {
    .name = UCSD_LAUNCH_COMMAND,
    .usage = "EXECUTABLE ARGV...",
    .wraps_command = true,
    .run = launch,
};
