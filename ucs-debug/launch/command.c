#include "launch/command.h"

#include "base/line_reader.h"
#include "base/output.h"
#include "base/sys.h"
#include "base/text.h"
#include "launch/path.h"

#include <stdlib.h>

#define PRELOAD "LD_PRELOAD="

static char *join(ucsd_arena_t *arena, const char *left, const char *middle, const char *right)
{
    return ucsd_strf(arena, "%s%s%s", left, middle, right);
}

const char *ucsd_command_get(const ucsd_command_t *command, size_t index)
{
    return index < command->arguments.count ? command->arguments.items[index] : "";
}

void ucsd_command_set(ucsd_command_t *command, size_t index, const char *argument)
{
    if (index < command->arguments.count) {
        command->arguments.items[index] = (void *)argument;
    }
}

void ucsd_command_insert(ucsd_command_t *command, size_t index, const char *argument)
{
    ucsd_list_add(&command->arguments, &command->arena, argument);
    for (size_t i = command->arguments.count - 1; i > index; i--) {
        ucsd_command_set(command, i, ucsd_command_get(command, i - 1));
    }
    ucsd_command_set(command, index, argument);
}

const char *ucsd_command_variable(const ucsd_command_t *command, size_t index)
{
    return index < command->variables.count ? command->variables.items[index] : NULL;
}

static size_t count_values(const ucsd_command_t *command, const ucsd_syntax_t *syntax,
                           const ucsd_option_cursor_t *cursor)
{
    const char *next = ucsd_command_get(command, cursor->index + 1);
    char path[PATH_MAX];

    if (cursor->name == NULL || strchr(cursor->name, '=') != NULL) {
        return 0;
    }
    if (ucsd_is_one_of(cursor->name, syntax->with_two_values)) {
        return strchr(next, '=') != NULL ? 1 : 2; /* hydra also takes NAME=VALUE */
    }
    if (ucsd_is_one_of(cursor->name, syntax->with_one_value)) {
        return 1;
    }
    if (ucsd_is_one_of(cursor->name, syntax->without_value)) {
        return 0;
    }

    /* Launchers have hundreds of options. After another one, what can be run is the program. */
    return next[0] != '-' && !ucsd_find_program(next, path, sizeof(path));
}

bool ucsd_command_next_option(const ucsd_command_t *command, const ucsd_syntax_t *syntax,
                              ucsd_option_cursor_t *cursor)
{
    bool is_in_program = false;

    for (size_t i = cursor->index + 1 + count_values(command, syntax, cursor);
         i < command->arguments.count; i++) {
        const char *argument = ucsd_command_get(command, i);

        if (strcmp(argument, ":") == 0) {
            is_in_program = false;
        } else if (argument[0] != '-' || strcmp(argument, "--") == 0) {
            is_in_program = true;
        } else if (!is_in_program) {
            *cursor = (ucsd_option_cursor_t){i, argument + strspn(argument, "-")};
            return true;
        }
    }
    return false;
}

bool ucsd_option_is(const ucsd_option_cursor_t *cursor, const char *const *names)
{
    for (size_t length = strcspn(cursor->name, "="); *names != NULL; names++) {
        if (strlen(*names) == length && strncmp(*names, cursor->name, length) == 0) {
            return true;
        }
    }
    return false;
}

const char *ucsd_option_value(const ucsd_command_t *command, const ucsd_option_cursor_t *cursor)
{
    const char *equals = strchr(cursor->name, '=');

    return equals != NULL ? equals + 1 : ucsd_command_get(command, cursor->index + 1);
}

void ucsd_option_copy(const ucsd_command_t *command, const ucsd_syntax_t *syntax,
                      const ucsd_option_cursor_t *cursor, ucsd_list_t *arguments,
                      ucsd_arena_t *arena)
{
    for (size_t i = 0; i <= count_values(command, syntax, cursor); i++) {
        ucsd_list_add(arguments, arena, ucsd_command_get(command, cursor->index + i));
    }
}

const char *ucsd_add_preload(ucsd_arena_t *arena, const char *value, const char *library)
{
    if (value == NULL || value[0] == '\0') {
        return library;
    }
    return strstr(value, library) != NULL ? value : join(arena, value, ":", library);
}

const char *ucsd_command_merge(ucsd_command_t *command, const char *setting)
{
    if (!ucsd_starts_with(setting, PRELOAD)) {
        return setting;
    }
    return join(&command->arena, PRELOAD, "",
                ucsd_add_preload(&command->arena, setting + strlen(PRELOAD), command->library));
}

static bool list_has(const char *list, const char *name, char separator)
{
    for (const char *at = list; (at = strstr(at, name)) != NULL; at++) {
        char after = at[strlen(name)];

        if ((at == list || at[-1] == separator) &&
            (after == '\0' || after == '=' || after == separator)) {
            return true;
        }
    }
    return false;
}

const char *ucsd_command_extend_list(ucsd_command_t *command, const char *list, char separator)
{
    const char separators[] = {separator, '\0'};
    char *copy = join(&command->arena, list ?: "", "", "");
    const char *result = "";
    const char *item;
    char *rest = NULL;

    for (item = strtok_r(copy, separators, &rest); item != NULL;
         item = strtok_r(NULL, separators, &rest)) {
        result = join(&command->arena, result, *result != '\0' ? separators : "",
                      ucsd_command_merge(command, item));
    }
    for (size_t i = 0; (item = ucsd_command_variable(command, i)) != NULL; i++) {
        if (!list_has(result, item, separator)) {
            result = join(&command->arena, result, *result != '\0' ? separators : "", item);
        }
    }
    return result;
}

void ucsd_command_check_file(const char *path)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_is_regular_file(path) ? ucsd_open(path) : -1;
    ucsd_line_reader_t reader;

    ucsd_line_reader_init(&reader, fd);
    for (const char *line; (line = ucsd_line_reader_next(&reader)) != NULL;) {
        if (line[0] != '#' && strstr(line, "LD_PRELOAD") != NULL &&
            strstr(line, "libucs-debug") == NULL) {
            ucsd_warn(
                "%s sets LD_PRELOAD, so those ranks run without us; add libucs-debug.so there",
                path);
            return;
        }
    }
}
