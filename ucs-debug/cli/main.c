#include "cli/cli.h"

#include <stdio.h>

static const ucsd_subcommand_t *const subcommands[] = {
    &ucsd_run_command,       &ucsd_stacks_command, &ucsd_report_command,    &ucsd_lookup_command,
    &ucsd_symbolize_command, &ucsd_config_command, &ucsd_doctor_command,    &ucsd_victim_command,
    &ucsd_reporter_command,  &ucsd_launch_command, &ucsd_collector_command, &ucsd_peers_command,
};

static void print_overview(FILE *stream)
{
    fputs("Usage: ucs-debug SUBCOMMAND [ARGUMENT...]\n\n"
          "Explain why an MPI job crashed, hung or lost its network.\n\n",
          stream);
    for (size_t i = 0; i < UCSD_COUNT(subcommands); i++) {
        if (subcommands[i]->summary != NULL) {
            fprintf(stream, "  %-10s %s\n", subcommands[i]->name, subcommands[i]->summary);
        }
    }
    fputs("\nEach has its own --help. For example: ucs-debug run mpirun -n 4 ./app\n", stream);
}

static int dispatch(int argc, char **argv)
{
    static const char *const asks_for_help[] = {"--help", "-h", "help", NULL};

    if (argc < 2 || ucsd_is_one_of(argv[1], asks_for_help)) {
        print_overview(argc < 2 ? stderr : stdout);
        return argc < 2 ? UCSD_EXIT_USAGE : EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("ucs-debug " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < UCSD_COUNT(subcommands); i++) {
        if (argc == 3 && strcmp(argv[1], "internal-manual") == 0 &&
            subcommands[i]->summary != NULL && strcmp(argv[2], subcommands[i]->name) == 0) {
            ucsd_print_manual(subcommands[i]);
            return EXIT_SUCCESS;
        }
        if (strcmp(argv[1], subcommands[i]->name) == 0) {
            return ucsd_subcommand_main(subcommands[i], argc - 1, argv + 1);
        }
    }
    ucsd_warn("unknown subcommand '%s'; `ucs-debug --help` lists them", argv[1]);
    return UCSD_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        ucsd_warn("cannot write the result: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
