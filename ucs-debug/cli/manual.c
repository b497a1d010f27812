/* A subcommand's manual page, made at build time from the same rows as its --help. */
#include "cli/cli.h"

#include <stdio.h>

static void print_text(const char *text)
{
    for (size_t i = 0; text[i] != '\0'; i++) {
        bool starts_line = i == 0 || text[i - 1] == '\n';

        fputs(starts_line && strchr(".'", text[i]) != NULL ? "\\&" : "", stdout);
        fputs(text[i] == '-' ? "\\-" : text[i] == '\\' ? "\\e" : (char[]){text[i], '\0'}, stdout);
    }
}

/* Each %s is a text that is to stay text. */
static void print_with(const char *format, const char *const *texts)
{
    for (const char *mark; (mark = strstr(format, "%s")) != NULL && *texts != NULL; texts++) {
        printf("%.*s", (int)(mark - format), format);
        print_text(*texts);
        format = mark + 2;
    }
    fputs(format, stdout);
}

#define PRINT(format, ...) print_with(format, (const char *const[]){__VA_ARGS__, NULL})

void ucsd_print_manual_entry(const ucsd_option_t *option)
{
    char flag[UCSD_FLAG_SIZE];
    char syntax[256];
    ucsd_text_t text = ucsd_text_init(syntax, sizeof(syntax));

    ucsd_option_flag(option, flag);
    ucsd_option_describe(option, &text);
    PRINT(".TP\n.BR UCS_%s \", \" ", option->name);
    if (option->is_from_ucx) {
        PRINT("UCX_%s \", \" ", option->name);
    }
    PRINT("\\-\\-%s\n%s\nTakes %s.\nDefault: %s.\n", flag, option->doc, syntax,
          option->dfl[0] != '\0' ? option->dfl : "empty");
}

void ucsd_print_manual(const ucsd_subcommand_t *subcommand)
{
    PRINT(".TH ucs\\-debug\\-%s 1 \"\" ucs\\-debug \"User Commands\"\n"
          ".SH NAME\nucs\\-debug\\-%s \\- %s\n"
          ".SH SYNOPSIS\n.B ucs\\-debug %s\n%s\n"
          ".SH DESCRIPTION\n%s.SH OPTIONS\n",
          subcommand->name, subcommand->name, subcommand->summary, subcommand->name,
          subcommand->usage, subcommand->details);
    for (size_t i = 0; i < UCSD_FLAGS_MAX && subcommand->flags[i].name != NULL; i++) {
        const ucsd_flag_t *own = &subcommand->flags[i];

        PRINT(own->letter != 0 ? ".TP\n\\fB\\-%s\\fR, " : ".TP\n", (char[]){own->letter, '\0'});
        PRINT("\\fB\\-\\-%s\\fR \\fI%s\\fR\n%s\n", own->name, own->value ?: "", own->doc);
    }
    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        if (ucsd_offers(subcommand, option)) {
            ucsd_print_manual_entry(option);
        }
    }
    PRINT(".TP\n.B \\-\\-help\nPrint a summary of this page.\n"
          ".SH EXAMPLES\n.nf\n%s.fi\n.SH SEE ALSO\n.BR ucs\\-debug (1)\n",
          subcommand->examples);
}
