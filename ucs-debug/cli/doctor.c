/* ucs-debug doctor */
#include "cli/doctor.h"
#include "cli/cli.h"

static int doctor(const ucsd_arguments_t *arguments)
{
    static void (*const checks[])(ucsd_checkup_t *) = {
        ucsd_check_reporter, ucsd_check_symbolizers, ucsd_check_cache,
        ucsd_check_ptrace,   ucsd_check_cores,       ucsd_check_launchers,
        ucsd_check_mpis,     ucsd_check_ucx,         ucsd_check_limits};
    ucsd_config_t config;
    ucsd_checkup_t checkup = {.config = &config};

    if (arguments->operand_count > 0) {
        return ucsd_usage_error(&ucsd_doctor_command, "it takes no argument");
    }

    signal(SIGCHLD, SIG_DFL);
    ucsd_load_config(&config);
    for (size_t i = 0; i < UCSD_COUNT(checks); i++) {
        checks[i](&checkup);
    }
    ucsd_arena_release(&checkup.arena);
    return checkup.worst == UCSD_FINDING_FAILURE ? EXIT_FAILURE : EXIT_SUCCESS;
}

const ucsd_subcommand_t ucsd_doctor_command = {
    .name = "doctor",
    .summary = "Say what will and will not work on this machine",
    .usage = "",
    .details =
        "It crashes a child for real, and checks policies, limits, launchers, MPIs and UCX.\n"
        "Limits inside a job often differ from a login shell's, so run it there too.\n",
    .examples = "srun -N1 ucs-debug doctor\n",
    .options = (const char *const[]){NULL},
    .run = doctor,
};

static int victim(const ucsd_arguments_t *arguments)
{
    (void)arguments;
    return ucsd_crash_on_purpose();
}

const ucsd_subcommand_t ucsd_victim_command = {
    .name = UCSD_VICTIM_COMMAND, .usage = "", .run = victim};
