/* ucs-debug lookup */
#include "cli/cli.h"
#include "render/render.h"
#include "symbols/binary.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

#define SEPARATORS " \t\r\n,"
#define WORD_SIZE  (PATH_MAX + sizeof("+0x0123456789abcdef"))

/* Hex, with or without 0x, and perhaps as a raw frame has it: "/lib/libm.so.6+0x1a2b". */
static bool parse_address(const char *text, uint64_t *address_p)
{
    const char *plus = strrchr(text, '+');

    text = plus != NULL ? plus + 1 : text + strspn(text, SEPARATORS);
    text += strncasecmp(text, "0x", 2) == 0 ? 2 : 0;
    return ucsd_parse_number(&text, 16, address_p) && text[strspn(text, SEPARATORS)] == '\0';
}

static void print_address(ucsd_binary_t *binary, uint64_t address, ucsd_arena_t *scratch)
{
    ucsd_lookup_t found;

    ucsd_binary_lookup(binary, address, &found);
    for (size_t i = 0; i < found.count; i++) {
        const ucsd_location_t *location = &found.locations[i];

        printf("0x%lx %s  %s:%u%s\n", address, ucsd_printable(scratch, location->function ?: "??"),
               ucsd_printable(scratch, location->file ?: "??"), location->line,
               i + 1 < found.count ? " (inlined)" : "");
    }
    ucsd_arena_reset(scratch);
}

/* Returns what ended the word. A NUL, or what does not fit, is shown as a '?'. */
static int read_word(char word[WORD_SIZE])
{
    size_t length = 0;
    int byte;

    while ((byte = getchar()) != EOF && (byte == '\0' || strchr(SEPARATORS, byte) == NULL)) {
        bool fits = length + 1 < WORD_SIZE;

        length += fits;
        word[length - 1] = (char)(fits && byte != '\0' ? byte : '?');
    }
    word[length] = '\0';
    return byte;
}

static bool look_up_input(ucsd_binary_t *binary, ucsd_arena_t *scratch)
{
    bool succeeded = true;
    size_t line = 1;
    uint64_t address;

    for (int end = 0; end != EOF && !ferror(stdout); line += end == '\n') {
        char word[WORD_SIZE];

        end = read_word(word);

        const char *text = word + ucsd_byte_order_mark_length(word);
        if (parse_address(text, &address)) {
            print_address(binary, address, scratch);
            fflush(stdout);
        } else if (text[0] != '\0') {
            ucsd_warn("line %zu: '%.*s' is not an address in hex", line, 200, text);
            succeeded = false;
        }
    }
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
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t scratch = {0};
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

    bool succeeded = arguments->operand_count > 0 || look_up_input(binary, &scratch);
    for (char **operand = arguments->operands;
         *operand != NULL && parse_address(*operand, &address); operand++) {
        print_address(binary, address, &scratch);
    }
    ucsd_binary_close(binary);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

const ucsd_subcommand_t ucsd_lookup_command = {
    .name = "lookup",
    .summary = "Turn addresses in a binary into function, file and line",
    .usage = "-e BINARY [ADDRESS...]",
    .details =
        "Addresses are in hex, as raw frames and addr2line have them; without any, they are\n"
        "read from standard input. Inlined calls come first, innermost first.\n",
    .examples = "ucs-debug lookup -e ./app 0x13a4\n",
    .flags = {{"exe", 'e', "BINARY", "The executable, library or debug file."}},
    .options = (const char *const[]){"SYMBOLIZER", "DEBUG_DIRS", "CACHE_DIR", NULL},
    .run = lookup,
};
