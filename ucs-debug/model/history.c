/*
 * Each call is a line, "CALL ROOT COUNT TYPE_SIZE TYPE OP". Each of its frames follows a tab, as
 * "OFFSET BUILD_ID PATH", or as "OFFSET" if it is in the module of the frame before.
 */
#include "model/history.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ABSENT "-"

const char *ucsd_history_format(const ucsd_past_call_t *calls, size_t count, ucsd_arena_t *arena)
{
    char *text = NULL;
    size_t size;
    FILE *stream = ucsd_checked(open_memstream(&text, &size));
    const char *path = "";

    for (const ucsd_past_call_t *past = calls; past < calls + count; past++) {
        fprintf(stream, "%s %d %ld %d %s %s", past->call, past->root, past->count, past->type_size,
                past->type ?: ABSENT, past->op ?: ABSENT);
        for (size_t i = 0; i < past->caller.count; i++) {
            const ucsd_frame_t *frame = &past->caller.frames[i];

            if (strpbrk(frame->module->path, "\t\n") != NULL) {
                break;
            }
            fprintf(stream, "\t%lx", frame->offset);
            if (strcmp(path, frame->module->path) != 0) {
                path = frame->module->path;
                fprintf(stream, " %s %s", frame->module->build_id ?: ABSENT, path);
            }
        }
        fputc('\n', stream);
    }
    fclose(stream);

    const char *kept = ucsd_keep(arena, text);
    free(text);
    return kept;
}

static const char *unless_absent(const char *word)
{
    return strcmp(word, ABSENT) != 0 ? word : NULL;
}

/* @a text is " BUILD_ID PATH". */
static const ucsd_module_record_t *parse_module(char *text, ucsd_arena_t *arena)
{
    ucsd_module_record_t *module = UCSD_NEW(arena, ucsd_module_record_t);
    char *space = strchr(text + 1, ' ');

    if (space == NULL) {
        return NULL;
    }
    *space = '\0';
    module->build_id = unless_absent(text + 1);
    module->path = space + 1;
    return module;
}

ucsd_list_t ucsd_history_parse(const char *text, ucsd_arena_t *arena)
{
    ucsd_list_t lines = ucsd_list_split(text ?: "", arena, "\n");
    const ucsd_module_record_t *module = NULL;
    ucsd_list_t calls = {0};

    UCSD_FOR_EACH (const char, line, &lines) {
        ucsd_list_t parts = ucsd_list_split(line, arena, "\t");
        ucsd_list_t words = ucsd_list_split(parts.count > 0 ? parts.items[0] : "", arena, " ");

        if (words.count < 6 || calls.count == UCSD_MPI_HISTORY) {
            return (ucsd_list_t){0};
        }

        ucsd_past_call_t *past = UCSD_NEW(arena, ucsd_past_call_t);
        *past =
            (ucsd_past_call_t){.call = words.items[0],
                               .root = (int)strtol(words.items[1], NULL, 10),
                               .count = strtol(words.items[2], NULL, 10),
                               .type_size = (int)strtol(words.items[3], NULL, 10),
                               .type = unless_absent(words.items[4]),
                               .op = unless_absent(words.items[5]),
                               .caller.frames = UCSD_NEW_ARRAY(arena, ucsd_frame_t, parts.count)};
        for (size_t i = 1; i < parts.count; i++) {
            char *rest;
            uint64_t offset = strtoull(parts.items[i], &rest, 16);

            module = *rest == ' ' ? parse_module(rest, arena) : module;
            past->caller.frames[past->caller.count++] =
                (ucsd_frame_t){.module = module, .offset = offset};
        }
        ucsd_list_add(&calls, arena, past);
    }
    return calls;
}
