/* What the subcommands share: their table, flags, help and errors. */
#ifndef UCSD_CLI_CLI_H
#define UCSD_CLI_CLI_H

#include "base/output.h"
#include "config/options.h"

#include <stdlib.h>

#define UCSD_EXIT_USAGE 2

/** A flag of one subcommand. */
typedef struct {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what the help calls its value; NULL if it takes none, and then gets "" */
    const char *doc;
} ucsd_flag_t;

#define UCSD_FLAGS_MAX 4

typedef struct {
    char **operands; /* ends with NULL */
    int operand_count;
    const char *values[UCSD_FLAGS_MAX]; /* by the order of the subcommand's flags; NULL if absent */
} ucsd_arguments_t;

typedef struct {
    const char *name;
    const char *summary; /* NULL for one that only the library calls */
    const char *usage;
    const char *details;
    const char *examples; /* a line each */
    ucsd_flag_t flags[UCSD_FLAGS_MAX];
    const char *const *options; /* rows of the option table that are flags too; NULL for all */
    bool wraps_command;         /* its flags end at the first operand */
    int (*run)(const ucsd_arguments_t *arguments);
} ucsd_subcommand_t;

extern const ucsd_subcommand_t ucsd_run_command, ucsd_stacks_command, ucsd_report_command,
    ucsd_lookup_command, ucsd_collector_command, ucsd_symbolize_command, ucsd_doctor_command,
    ucsd_victim_command, ucsd_config_command, ucsd_reporter_command, ucsd_launch_command,
    ucsd_peers_command;

/** Parse the flags and run it. A flag from the option table sets its UCS_ variable. */
int ucsd_subcommand_main(const ucsd_subcommand_t *subcommand, int argc, char **argv);

/** Print the mistake and where help is, and return UCSD_EXIT_USAGE. */
int ucsd_usage_error(const ucsd_subcommand_t *subcommand, const char *format, ...) UCSD_PRINTF(2);

bool ucsd_offers(const ucsd_subcommand_t *subcommand, const ucsd_option_t *option);

/** On stdout, in roff. */
void ucsd_print_manual(const ucsd_subcommand_t *subcommand);
void ucsd_print_manual_entry(const ucsd_option_t *option);

/** "report-dir" for REPORT_DIR. */
#define UCSD_FLAG_SIZE 32
void ucsd_option_flag(const ucsd_option_t *option, char flag[UCSD_FLAG_SIZE]);

/** Load the options, with a warning for each bad one. */
void ucsd_load_config(ucsd_config_t *config);

/** Lines on stdout. */
ucsd_output_t ucsd_standard_output(void);

#endif
