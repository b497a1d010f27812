/* A launcher's command line, and the edits that get our variables past it to the ranks. */
#ifndef UCSD_LAUNCH_COMMAND_H
#define UCSD_LAUNCH_COMMAND_H

#include "util/list.h"

typedef struct {
    ucsd_list_t arguments;
    ucsd_list_t variables; /* the names that every rank must get */
    const char *library;   /* what LD_PRELOAD must contain */
    ucsd_arena_t arena;
} ucsd_command_t;

/** The options of one launcher that we know, without their dashes; each list ends with NULL. */
typedef struct {
    const char *const *with_one_value;
    const char *const *with_two_values;
    const char *const *without_value;
} ucsd_syntax_t;

/** Where a walk over the launcher's own options is. All zeros to begin with. */
typedef struct {
    size_t index;     /* of the option among the arguments */
    const char *name; /* without its dashes */
} ucsd_option_cursor_t;

/** Move to the next option, in any program of an MPMD line. Programs' own arguments are skipped. */
bool ucsd_command_next_option(const ucsd_command_t *command, const ucsd_syntax_t *syntax,
                              ucsd_option_cursor_t *cursor);

/** Whether the option is one of @a names, in either form: "--name value" or "--name=value". */
bool ucsd_option_is(const ucsd_option_cursor_t *cursor, const char *const *names);
const char *ucsd_option_value(const ucsd_command_t *command, const ucsd_option_cursor_t *cursor);

/** Append the option and its values to @a arguments. */
void ucsd_option_copy(const ucsd_command_t *command, const ucsd_syntax_t *syntax,
                      const ucsd_option_cursor_t *cursor, ucsd_list_t *arguments,
                      ucsd_arena_t *arena);

#define UCSD_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/** The argument at @a index, or "" past the last. */
const char *ucsd_command_get(const ucsd_command_t *command, size_t index);
void ucsd_command_set(ucsd_command_t *command, size_t index, const char *argument);
void ucsd_command_insert(ucsd_command_t *command, size_t index, const char *argument);

const char *ucsd_command_variable(const ucsd_command_t *command, size_t index);

/** @a value of LD_PRELOAD (or NULL) with @a library in it, after what is there. */
const char *ucsd_add_preload(ucsd_arena_t *arena, const char *value, const char *library);

/** If @a setting is "LD_PRELOAD=...", the same with our library; else @a setting. */
const char *ucsd_command_merge(ucsd_command_t *command, const char *setting);

/** A list of NAME and NAME=VALUE (or NULL), with our library merged and our variables added. */
const char *ucsd_command_extend_list(ucsd_command_t *command, const char *list, char separator);

/** Warn if a file of launcher options sets LD_PRELOAD, which we cannot merge into. */
void ucsd_command_check_file(const char *path);

#endif
