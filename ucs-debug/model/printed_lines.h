/* A program's output as lines without their ornaments, each with what its wording suggests. */
#ifndef UCSD_MODEL_PRINTED_LINES_H
#define UCSD_MODEL_PRINTED_LINES_H

#include "util/list.h"

typedef struct {
    const char *text;
    const char *last_row; /* of those that were joined */
    size_t indent;
    bool is_error;     /* it has a word such as "error" or "cannot" */
    bool is_complaint; /* it says what went wrong, as "did not converge" does; a bare "error" is
                          none */
    bool is_farewell;  /* it gives no reason, as "Aborting." */
    bool has_address;  /* on the web */
    bool follows_gap;  /* a blank line or a rule */
} ucsd_printed_line_t;

/** Blank lines, banners, backtraces and bare statuses are left out, and wrapped lines joined. */
ucsd_list_t ucsd_read_printed_lines(const char *output, ucsd_arena_t *arena);

/** Whether @a text has one of @a words, in any letter case and not as part of a longer name. */
bool ucsd_has_word(const char *text, const char *const *words);

/** The same for @a parts, which may be anywhere. */
bool ucsd_has_part(const char *text, const char *const *parts);

#endif
