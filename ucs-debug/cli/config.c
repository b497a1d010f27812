/* ucs-debug config */
#include "cli/cli.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

static char origins[UCSD_OPTIONS_MAX][PATH_MAX];

static void note_origin(const ucsd_setting_t *setting, void *arg)
{
    (void)arg;
    if (setting->problem != NULL) {
        ucsd_setting_warn(setting);
    } else {
        ucsd_format(origins[setting->option - ucsd_options], PATH_MAX, "%s in %s", setting->name,
                    setting->file ?: "the environment");
    }
}

static void print_option(ucsd_output_t *output, const ucsd_option_t *option,
                         const ucsd_config_t *config)
{
    const char *origin = origins[option - ucsd_options];
    char buffer[UCSD_LINE_MAX];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));

    ucsd_text_add(&text, "UCS_%s=", option->name);
    ucsd_option_print(option, config, &text);
    ucsd_output_line(output, "%-40s  (%s%s)", buffer, origin[0] != '\0' ? "from " : "default",
                     origin);
    ucsd_output_line(output, "    %s", option->doc);

    text = ucsd_text_init(buffer, sizeof(buffer));
    ucsd_option_describe(option, &text);
    ucsd_output_line(output, "    Takes %s.", buffer);
}

static int config(const ucsd_arguments_t *arguments)
{
    const char *format = arguments->values[0] ?: "text";
    bool is_manual = strcasecmp(format, "man") == 0;
    ucsd_output_t output = ucsd_standard_output();
    ucsd_config_t settings;

    if (arguments->operand_count > 0) {
        return ucsd_usage_error(&ucsd_config_command, "unexpected '%s'", arguments->operands[0]);
    }
    if (!is_manual && strcasecmp(format, "text") != 0) {
        return ucsd_usage_error(&ucsd_config_command, "bad format '%s': expected text or man",
                                format);
    }

    ucsd_config_load(&settings, &(ucsd_config_sources_t){.observe = note_origin});
    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        if (is_manual) {
            ucsd_print_manual_entry(option);
        } else {
            print_option(&output, option, &settings);
        }
    }
    return output.is_stuck ? EXIT_FAILURE : EXIT_SUCCESS;
}

const ucsd_subcommand_t ucsd_config_command = {
    .name = "config",
    .summary = "Show every option: its value, where that comes from, and what it does",
    .usage = "[--format text|man]",
    .details = "UCS_X wins over UCX_X, which wins over ucx.conf.\n",
    .examples = "ucs-debug config\nUCX_HANDLE_ERRORS=freeze ucs-debug config | grep HANDLE\n",
    .flags = {{"format", 0, "text|man", "man prints the entries of the manual page."}},
    .options = (const char *const[]){NULL},
    .run = config,
};
