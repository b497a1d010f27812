#include "cli/cli.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>

/* What getopt_long returns: a subcommand's flag, or a row of the option table. */
#define FIRST_FLAG   256
#define FIRST_OPTION 512

void ucsd_option_flag(const ucsd_option_t *option, char flag[UCSD_FLAG_SIZE])
{
    ucsd_format(flag, UCSD_FLAG_SIZE, "%s", option->name);
    for (char *at = flag; *at != '\0'; at++) {
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    }
}

int ucsd_usage_error(const ucsd_subcommand_t *subcommand, const char *format, ...)
{
    char buffer[UCSD_LINE_MAX];
    va_list args;

    va_start(args, format);
    ucsd_vformat(buffer, sizeof(buffer), format, args);
    va_end(args);
    ucsd_warn("%s", buffer);
    ucsd_warn("usage: ucs-debug %s %s (see --help)", subcommand->name, subcommand->usage);
    return UCSD_EXIT_USAGE;
}

bool ucsd_offers(const ucsd_subcommand_t *subcommand, const ucsd_option_t *option)
{
    return subcommand->options == NULL || ucsd_is_one_of(option->name, subcommand->options);
}

static int print_help(const ucsd_subcommand_t *subcommand)
{
    char flag[UCSD_FLAG_SIZE];
    char syntax[256];

    printf("Usage: ucs-debug %s %s\n\n%s.\n%s\n", subcommand->name, subcommand->usage,
           subcommand->summary, subcommand->details);
    for (size_t i = 0; i < UCSD_FLAGS_MAX && subcommand->flags[i].name != NULL; i++) {
        const ucsd_flag_t *own = &subcommand->flags[i];

        printf("  ");
        if (own->letter != 0) {
            printf("-%c, ", own->letter);
        }
        printf("--%s%s%s\n        %s\n", own->name, own->value != NULL ? " " : "", own->value ?: "",
               own->doc);
    }
    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        ucsd_text_t text = ucsd_text_init(syntax, sizeof(syntax));

        if (ucsd_offers(subcommand, option)) {
            ucsd_option_flag(option, flag);
            ucsd_option_describe(option, &text);
            printf("  --%s VALUE\n        %s\n        Takes %s. Default: %s\n", flag, option->doc,
                   syntax, option->dfl[0] != '\0' ? option->dfl : "empty");
        }
    }
    puts("\nExamples:");
    for (const char *line = subcommand->examples; *line != '\0'; line = strchr(line, '\n') + 1) {
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
    }
    return EXIT_SUCCESS;
}

static bool set_option(const ucsd_option_t *option, const char *value)
{
    ucsd_config_t scratch;
    char flag[UCSD_FLAG_SIZE];
    char buffer[256];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));

    ucsd_option_flag(option, flag);
    if (!ucsd_option_set(option, value, &scratch)) {
        ucsd_option_describe(option, &text);
        ucsd_warn("bad value '%s' for --%s: expected %s", value, flag, buffer);
        return false;
    }
    ucsd_text_add(&text, "UCS_%s", option->name);
    return setenv(buffer, value, 1) == 0;
}

typedef struct {
    struct option table[UCSD_FLAGS_MAX + UCSD_OPTIONS_MAX + 2];
    char names[UCSD_OPTIONS_MAX][UCSD_FLAG_SIZE];
    char letters[2 * UCSD_FLAGS_MAX + 8];
} grammar_t;

static void build_grammar(const ucsd_subcommand_t *subcommand, grammar_t *grammar)
{
    ucsd_text_t letters = ucsd_text_init(grammar->letters, sizeof(grammar->letters));
    struct option *next = grammar->table;

    ucsd_text_add(&letters, "%s:h", subcommand->wraps_command ? "+" : "");
    *next++ = (struct option){"help", no_argument, NULL, 'h'};
    for (int i = 0; i < UCSD_FLAGS_MAX && subcommand->flags[i].name != NULL; i++) {
        *next++ =
            (struct option){subcommand->flags[i].name,
                            subcommand->flags[i].value != NULL ? required_argument : no_argument,
                            NULL, FIRST_FLAG + i};
        if (subcommand->flags[i].letter != 0) {
            ucsd_text_add(&letters, "%c:", subcommand->flags[i].letter);
        }
    }
    for (int i = 0; ucsd_options[i].name != NULL; i++) {
        if (ucsd_offers(subcommand, &ucsd_options[i])) {
            ucsd_option_flag(&ucsd_options[i], grammar->names[i]);
            *next++ = (struct option){grammar->names[i], required_argument, NULL, FIRST_OPTION + i};
        }
    }
    *next = (struct option){0};
}

int ucsd_subcommand_main(const ucsd_subcommand_t *subcommand, int argc, char **argv)
{
    ucsd_arguments_t arguments = {0};
    grammar_t grammar;

    build_grammar(subcommand, &grammar);
    for (int key; (key = getopt_long(argc, argv, grammar.letters, grammar.table, NULL)) != -1;) {
        if (key == 'h' && subcommand->summary != NULL) {
            return print_help(subcommand);
        }
        if (key == '?' && optopt > 0 && optopt < FIRST_FLAG) {
            return ucsd_usage_error(subcommand, "unknown flag '-%c'", optopt);
        }
        if (key == '?' || key == ':') {
            return ucsd_usage_error(subcommand,
                                    key == ':' ? "'%s' needs a value" : "unknown flag '%s'",
                                    argv[optind - 1]);
        }
        if (key >= FIRST_OPTION && !set_option(&ucsd_options[key - FIRST_OPTION], optarg)) {
            return UCSD_EXIT_USAGE;
        }
        for (int i = 0; i < UCSD_FLAGS_MAX; i++) {
            if (key == FIRST_FLAG + i || key == subcommand->flags[i].letter) {
                arguments.values[i] = optarg ?: "";
            }
        }
    }
    arguments.operands = argv + optind;
    arguments.operand_count = argc - optind;
    return subcommand->run(&arguments);
}

static void warn_if_bad(const ucsd_setting_t *setting, void *arg)
{
    (void)arg;
    if (setting->problem != NULL) {
        ucsd_setting_warn(setting);
    }
}

void ucsd_load_config(ucsd_config_t *config)
{
    ucsd_config_load(config, &(ucsd_config_sources_t){.observe = warn_if_bad});
}

ucsd_output_t ucsd_standard_output(void)
{
    return (ucsd_output_t){.fd = STDOUT_FILENO, .is_patient = true};
}
