/* ucs-debug lookup */
#include "cli.h"
#include "symbols/binary.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

#define SEPARATORS " \t\r\n,"

/* Hex, with or without 0x, and perhaps as a raw frame has it: "/lib/libm.so.6+0x1a2b". */
static bool parse_address(const char *text, uint64_t *address_p)
{
    const char *plus = strrchr(text, '+');

    text = plus != NULL ? plus + 1 : text + strspn(text, SEPARATORS);
    text += strncasecmp(text, "0x", 2) == 0 ? 2 : 0;
    return ucsd_parse_number(&text, 16, address_p) && text[strspn(text, SEPARATORS)] == '\0';
}

static void print_address(ucsd_output_t *output, ucsd_binary_t *binary, uint64_t address)
{
    const int name_max = UCSD_LINE_MAX / 2;
    ucsd_lookup_t found;

    ucsd_binary_lookup(binary, address, &found);
    for (size_t i = 0; i < found.count; i++) {
        const ucsd_location_t *location = &found.locations[i];
        ucsd_output_line(output, "0x%lx %.*s  %s:%u%s", address, name_max,
                         location->function ?: "??", location->file ?: "??", location->line,
                         i + 1 < found.count ? " (inlined)" : "");
    }
}

static bool look_up_input(ucsd_output_t *output, ucsd_binary_t *binary)
{
    bool succeeded = true;
    char *line = NULL;
    size_t size = 0;
    uint64_t address;

    for (size_t number = 1; !output->is_stuck && getline(&line, &size, stdin) >= 0; number++) {
        char *start = line + ucsd_byte_order_mark_length(line);
        char *rest = NULL;

        for (const char *word = strtok_r(start, SEPARATORS, &rest); word != NULL;
             word = strtok_r(NULL, SEPARATORS, &rest)) {
            if (parse_address(word, &address)) {
                print_address(output, binary, address);
            } else {
                ucsd_warn("line %zu: '%s' is not an address in hex", number, word);
                succeeded = false;
            }
        }
    }
    free(line);
    return succeeded;
}

static ucsd_binary_t *open_binary(const char *path, const ucsd_config_t *config)
{
    char absolute[PATH_MAX];
    int fd = realpath(path, absolute) != NULL ? ucsd_open(absolute) : -1;

    if (fd < 0) {
        ucsd_warn("cannot open '%s': %s", path, strerror(errno));
        return NULL;
    }

    ucsd_binary_t *binary = ucsd_binary_open(fd, absolute, NULL, config);
    if (binary == NULL) {
        ucsd_warn("'%s' is not an ELF executable or library", path);
    } else if (!ucsd_binary_has_debug_info(binary)) {
        ucsd_warn("'%s' has no debug information; for lines, compile it with -g", path);
    }
    return binary;
}

static int lookup(const ucsd_arguments_t *arguments)
{
    ucsd_output_t output = ucsd_standard_output();
    ucsd_config_t config;
    uint64_t address;

    if (arguments->values[0] == NULL) {
        return ucsd_usage_error(&ucsd_lookup_command, "name the binary with -e");
    }
    for (char **operand = arguments->operands; *operand != NULL; operand++) {
        if (!parse_address(*operand, &address)) {
            return ucsd_usage_error(&ucsd_lookup_command, "'%s' is not an address in hex",
                                    *operand);
        }
    }

    ucsd_load_config(&config);
    ucsd_binary_t *binary = open_binary(arguments->values[0], &config);
    if (binary == NULL) {
        return EXIT_FAILURE;
    }

    bool succeeded = arguments->operand_count > 0 || look_up_input(&output, binary);
    for (char **operand = arguments->operands;
         *operand != NULL && parse_address(*operand, &address); operand++) {
        print_address(&output, binary, address);
    }
    ucsd_binary_close(binary);
    return succeeded && !output.is_stuck ? EXIT_SUCCESS : EXIT_FAILURE;
}

const ucsd_subcommand_t ucsd_lookup_command = {
    .name = "lookup",
    .summary = "Turn addresses in a binary into function, file and line",
    .usage = "-e BINARY [ADDRESS...]",
    .details =
        "Addresses are in hex, as raw frames and addr2line have them; without any, they are\n"
        "read from standard input. Inlined calls come first, innermost first.\n\n"
        "  ucs-debug lookup -e ./app 0x13a4\n",
    .flags = {{"exe", 'e', "BINARY", "The executable, library or debug file."}},
    .options = (const char *const[]){"SYMBOLIZER", "DEBUG_DIRS", "CACHE_DIR", NULL},
    .run = lookup,
};
