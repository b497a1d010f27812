#include "launch/command.h"

#include "base/line_reader.h"
#include "base/output.h"
#include "base/sys.h"
#include "base/text.h"
#include "launch/path.h"

#define PRELOAD "LD_PRELOAD="

typedef struct {
    size_t index;
    ucsd_list_t words;
} insertion_t;

void ucsd_command_set(ucsd_command_t *command, const ucsd_option_value_t *value, const char *text)
{
    void **argument = &command->arguments.items[value->index];

    *argument = ucsd_strf(&command->arena, "%.*s%s", (int)value->offset, (char *)*argument, text);
}

void ucsd_command_insert(ucsd_command_t *command, size_t index, const char *const *words)
{
    insertion_t *insertion = UCSD_NEW(&command->arena, insertion_t);

    insertion->index = index;
    ucsd_list_add_all(&insertion->words, &command->arena, words);
    ucsd_list_add(&command->insertions, &command->arena, insertion);
}

ucsd_list_t ucsd_command_finish(ucsd_command_t *command)
{
    ucsd_list_t edited = {0};

    for (size_t i = 0; i <= command->arguments.count; i++) {
        UCSD_FOR_EACH (const insertion_t, insertion, &command->insertions) {
            if (insertion->index == i) {
                ucsd_list_add_all(&edited, &command->arena,
                                  (const char *const *)insertion->words.items);
            }
        }
        if (i < command->arguments.count) {
            ucsd_list_add(&edited, &command->arena, command->arguments.items[i]);
        }
    }
    return edited;
}

const char *ucsd_add_preload(ucsd_arena_t *arena, const char *value, const char *library)
{
    if (value == NULL || value[0] == '\0') {
        return library;
    }
    if (strstr(value, library) != NULL ||
        strstr(value, ucsd_library_for_any_program(library, arena)) != NULL) {
        return value;
    }
    return ucsd_strf(arena, "%s:%s", value, library);
}

const char *ucsd_command_merge(ucsd_command_t *command, const char *setting)
{
    ucsd_arena_t *arena = &command->arena;

    if (!ucsd_starts_with(setting, PRELOAD)) {
        return setting;
    }
    return ucsd_strf(arena, PRELOAD "%s",
                     ucsd_add_preload(arena, setting + strlen(PRELOAD), command->library));
}

const char *ucsd_command_merge_list(ucsd_command_t *command, const char *list, char separator)
{
    const char separators[] = {separator, '\0'};
    char *rest = ucsd_keep(&command->arena, list);
    ucsd_list_t items = {0};

    while (rest != NULL) {
        ucsd_list_add(&items, &command->arena,
                      ucsd_command_merge(command, strsep(&rest, separators)));
    }
    return ucsd_list_join(&items, &command->arena, separators);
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
    const char *result = ucsd_command_merge_list(command, list ?: "", separator);

    UCSD_FOR_EACH (const char, name, &command->variables) {
        if (result[0] == '\0') {
            result = name;
        } else if (!list_has(result, name, separator)) {
            result = ucsd_strf(&command->arena, "%s%c%s", result, separator, name);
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
