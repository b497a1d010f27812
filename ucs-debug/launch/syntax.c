#include "launch/syntax.h"

#include <string.h>
#include <strings.h>

typedef struct {
    const ucsd_syntax_t *syntax;
    const ucsd_list_t *arguments;
    ucsd_arena_t *arena;
    size_t next; /* the first argument that has not been read */
    ucsd_parsed_t parsed;
} parser_t;

typedef enum {
    MATCH_LETTER,
    MATCH_NAME,
    MATCH_ABBREVIATION
} match_t;

static bool name_matches(const ucsd_syntax_t *syntax, const char *name, const char *typed,
                         size_t length, match_t match)
{
    size_t name_length = strcspn(name, "| ");

    /* To getopt, "--x" is no way to write "-x". */
    if (name_length == 1 && match != MATCH_LETTER && !syntax->allows_one_dash) {
        return false;
    }
    if (match == MATCH_ABBREVIATION ? name_length < length : name_length != length) {
        return false;
    }
    return (syntax->ignores_case ? strncasecmp : strncmp)(name, typed, length) == 0;
}

/* NULL unless exactly one option of the table matches. */
static ucsd_launcher_option_t *look_up(const parser_t *parser, const char *typed, size_t length,
                                       match_t match)
{
    const char *found = NULL;
    ucsd_takes_t found_takes = UCSD_TAKES_NOTHING;

    for (ucsd_takes_t takes = 0; takes < UCSD_TAKES_COUNT; takes++) {
        const char *entry = parser->syntax->options[takes] ?: "";

        for (const char *name = entry; *name != '\0';) {
            if (name_matches(parser->syntax, name, typed, length, match)) {
                if (found != NULL && found != entry) {
                    return NULL;
                }
                found = entry;
                found_takes = takes;
            }
            name += strcspn(name, "| ");
            if (*name == ' ') {
                entry = name + 1;
            }
            name += strspn(name, "| ");
        }
    }
    if (found == NULL) {
        return NULL;
    }

    ucsd_launcher_option_t *option = UCSD_NEW(parser->arena, ucsd_launcher_option_t);
    *option = (ucsd_launcher_option_t){
        .name = ucsd_strf(parser->arena, "%.*s", (int)strcspn(found, "| "), found),
        .takes = found_takes,
        .values = {{.text = ""}, {.text = ""}}};
    return option;
}

static void add_value(const parser_t *parser, ucsd_launcher_option_t *option, size_t index,
                      size_t offset)
{
    const char *argument = parser->arguments->items[index];

    option->values[option->value_count++] = (ucsd_option_value_t){argument + offset, index, offset};
}

static size_t count_values(const ucsd_launcher_option_t *option)
{
    switch (option->takes) {
    case UCSD_TAKES_ONE:
        return 1;
    case UCSD_TAKES_TWO:
        return 2;
    case UCSD_TAKES_SETTING:
        return strchr(option->values[0].text, '=') != NULL ? 1 : 2;
    default:
        return 0;
    }
}

/* An option that lacks a value is left out, and to the launcher to complain of. */
static void finish_option(parser_t *parser, ucsd_launcher_option_t *option)
{
    while (option->value_count < count_values(option)) {
        if (parser->next == parser->arguments->count) {
            return;
        }
        add_value(parser, option, parser->next++, 0);
    }
    ucsd_list_add(&parser->parsed.options, parser->arena, option);
}

static bool read_cluster(parser_t *parser, size_t index)
{
    const char *word = parser->arguments->items[index];

    for (size_t at = 1; word[at] != '\0'; at++) {
        ucsd_launcher_option_t *option = look_up(parser, word + at, 1, MATCH_LETTER);

        if (option == NULL) {
            return false;
        }

        bool takes_rest = parser->syntax->clusters == UCSD_CLUSTERS_GETOPT &&
                          option->takes != UCSD_TAKES_NOTHING && word[at + 1] != '\0';
        if (takes_rest) {
            add_value(parser, option, index, at + 1);
        }
        finish_option(parser, option);
        if (takes_rest) {
            break;
        }
    }
    return true;
}

/* Returns whether it is certain where the option ends. */
static bool read_option(parser_t *parser)
{
    const ucsd_syntax_t *syntax = parser->syntax;
    size_t index = parser->next++;
    const char *word = parser->arguments->items[index];
    size_t dashes = strspn(word, "-");
    size_t length = strcspn(word + dashes, syntax->allows_equals ? "=" : "");
    bool has_value = word[dashes + length] == '=';
    ucsd_launcher_option_t *option = NULL;

    if (dashes > 1 || syntax->allows_one_dash) {
        option = look_up(parser, word + dashes, length, MATCH_NAME);
        if (option == NULL && syntax->allows_abbreviations) {
            option = look_up(parser, word + dashes, length, MATCH_ABBREVIATION);
        }
    }
    if (option != NULL) {
        if (has_value) {
            add_value(parser, option, index, dashes + length + 1);
        }
        finish_option(parser, option);
        return true;
    }
    if (dashes == 1 && syntax->clusters != UCSD_CLUSTERS_NONE) {
        return read_cluster(parser, index);
    }
    return has_value; /* as a plugin's --name=VALUE, which needs no table */
}

/* "" past the last. */
static const char *peek(const parser_t *parser)
{
    return parser->next < parser->arguments->count ? parser->arguments->items[parser->next] : "";
}

static bool is_option(const char *word)
{
    return word[0] == '-' && strcmp(word, "-") != 0 && strcmp(word, "--") != 0;
}

/* In every launcher, a lone colon ends a program's arguments, even after "--". */
ucsd_parsed_t ucsd_syntax_parse(const ucsd_syntax_t *syntax, const ucsd_list_t *arguments,
                                ucsd_arena_t *arena)
{
    parser_t parser = {.syntax = syntax, .arguments = arguments, .arena = arena};

    for (parser.next = 1; parser.next < arguments->count; parser.next++) {
        size_t *start = UCSD_NEW(arena, size_t);

        *start = parser.next;
        ucsd_list_add(&parser.parsed.starts, arena, start);
        while (is_option(peek(&parser))) {
            size_t index = parser.next;

            if (!read_option(&parser)) {
                parser.parsed.unknown = index;
                return parser.parsed;
            }
        }
        while (parser.next < arguments->count && strcmp(peek(&parser), ":") != 0) {
            parser.next++;
        }
    }
    return parser.parsed;
}

bool ucsd_option_is(const ucsd_launcher_option_t *option, const char *names)
{
    while (*names != '\0') {
        size_t length = strcspn(names, " ");

        if (length == strlen(option->name) && strncmp(names, option->name, length) == 0) {
            return true;
        }
        names += length + strspn(names + length, " ");
    }
    return false;
}

const char *ucsd_parsed_value(const ucsd_parsed_t *parsed, const char *names)
{
    const char *value = NULL;

    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, &parsed->options) {
        if (ucsd_option_is(option, names)) {
            value = option->values[0].text;
        }
    }
    return value;
}

void ucsd_option_copy(const ucsd_launcher_option_t *option, const char *dashes,
                      ucsd_list_t *arguments, ucsd_arena_t *arena)
{
    ucsd_list_add(arguments, arena, ucsd_strf(arena, "%s%s", dashes, option->name));
    for (size_t i = 0; i < option->value_count; i++) {
        ucsd_list_add(arguments, arena, option->values[i].text);
    }
}
