/* A launcher's command line, and the edits that get our variables past it to the ranks. */
#ifndef UCSD_LAUNCH_COMMAND_H
#define UCSD_LAUNCH_COMMAND_H

#include "launch/syntax.h"

#define UCSD_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const char *executable; /* with links resolved */
    ucsd_list_t arguments;
    ucsd_parsed_t parsed;
    ucsd_list_t insertions; /* kept apart until the end, so that the parsed places stay true */
    ucsd_list_t variables;  /* the names that every rank must get */
    const char *library;    /* what LD_PRELOAD must contain */
    ucsd_arena_t arena;
} ucsd_command_t;

/** Replace one value of an option with @a text. */
void ucsd_command_set(ucsd_command_t *command, const ucsd_option_value_t *value, const char *text);

/** Put @a words, which end with NULL, before the argument that was at @a index to begin with. */
void ucsd_command_insert(ucsd_command_t *command, size_t index, const char *const *words);

/** The arguments with all edits. */
ucsd_list_t ucsd_command_finish(ucsd_command_t *command);

/** @a value of LD_PRELOAD (or NULL) with @a library in it, after what is there. */
const char *ucsd_add_preload(ucsd_arena_t *arena, const char *value, const char *library);

/** If @a setting is "LD_PRELOAD=...", the same with our library; else @a setting. */
const char *ucsd_command_merge(ucsd_command_t *command, const char *setting);

/** The same for each item of a list of NAME and NAME=VALUE. */
const char *ucsd_command_merge_list(ucsd_command_t *command, const char *list, char separator);

/** Such a list (or NULL), with our library merged and our variables added. */
const char *ucsd_command_extend_list(ucsd_command_t *command, const char *list, char separator);

/** Warn if a file of launcher options sets LD_PRELOAD, which we cannot merge into. */
void ucsd_command_check_file(const char *path);

#endif
