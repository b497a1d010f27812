#include "model/quote.h"

#include "base/text.h"
#include "model/printed_lines.h"
#include "util/memory.h"

#define LINE_LENGTH_MAX 240
#define SEARCHED_LINES  12 /* for the start of a message, not counting those that say nothing */
#define PLAIN_LINES_MAX 2  /* to quote if none is worded as an error */

typedef ucsd_printed_line_t line_t;

const char *ucsd_quote_line(const char *line, ucsd_arena_t *arena)
{
    char buffer[4 * LINE_LENGTH_MAX + 1];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));
    size_t length = 0;

    while (line[length] != '\0' && length < LINE_LENGTH_MAX - 3) {
        length += ucsd_utf8_length(line + length) ?: 1;
    }
    ucsd_text_add_printable(&text, ucsd_strf(arena, "%.*s", (int)length, line));
    return ucsd_strf(arena, "%s%s", buffer, line[length] != '\0' ? "..." : "");
}

static const line_t *line_at(const ucsd_list_t *lines, size_t index)
{
    return lines->items[index];
}

static bool has_label(const char *line)
{
    static const char *const starts[] = {"error ", "Error ", "Error(", "Fatal ", "fatal ", NULL};
    static const char *const parts[] = {"error:", "fatal:", "panic:", NULL};

    return ucsd_starts_with_one_of(line, starts) || ucsd_has_part(line, parts) ||
           strstr(line, "ERROR") != NULL || strstr(line, "FATAL") != NULL ||
           strstr(line, "ABORT") != NULL;
}

static bool is_one_word(const char *line)
{
    return strchr(line, ' ') == NULL;
}

/* The first line of the earliest message among the last few lines; or their count. */
static size_t find_message(const ucsd_list_t *lines)
{
    size_t first = lines->count - UCSD_MIN(lines->count, (size_t)SEARCHED_LINES);

    while (first < lines->count && !line_at(lines, first)->is_error) {
        first++;
    }
    while (first > 0 && first < lines->count && line_at(lines, first - 1)->is_error) {
        first--;
    }

    /* A closing "Aborting." follows the reason. */
    if (first > 0 && first + 1 == lines->count && line_at(lines, first)->is_farewell &&
        (!has_label(line_at(lines, first)->text) || is_one_word(line_at(lines, first)->text))) {
        first--;
    }
    return first;
}

/* Quote the start of the message at @a first, and return the index of the line after that. */
static size_t quote_message(const ucsd_list_t *lines, size_t first, ucsd_list_t *quoted,
                            ucsd_arena_t *arena)
{
    const char *text = line_at(lines, first)->text;
    size_t end = first + 1;

    for (; end < lines->count; end++) {
        const line_t *line = line_at(lines, end);

        /* Only a heading is set apart from the rest of its message. */
        if (line->has_address || (line->follows_gap && text != line_at(lines, first)->last_row)) {
            break;
        }
        if (end == first + 1 && line_at(lines, first)->is_error && is_one_word(text)) {
            text = ucsd_strf(arena, "%s %s", text, line->text); /* after a bare "ERROR" */
        } else if (quoted->count + 2 < UCSD_QUOTE_LINES_MAX) {
            ucsd_list_add(quoted, arena, ucsd_quote_line(text, arena));
            text = line->text;
        } else {
            break;
        }
    }
    ucsd_list_add(quoted, arena, ucsd_quote_line(text, arena));
    return end;
}

/* The last error that is apart from the message before @a end, which may have been harmless. */
static const line_t *find_later_error(const ucsd_list_t *lines, size_t end)
{
    const line_t *later = NULL;
    bool is_apart = false;

    for (size_t i = end; i < lines->count; i++) {
        const line_t *line = line_at(lines, i);

        is_apart |=
            !line_at(lines, i - 1)->is_error ||
            strncmp(line->text, line_at(lines, end - 1)->text, strcspn(line->text, ":") + 1) != 0;
        if (is_apart && line->is_error && !line->has_address &&
            (later == NULL || !line->is_farewell)) {
            later = line;
        }
    }
    return later;
}

/* Of the reasons that are indented under a message, the one that quotes a name says most. */
static const char *find_closing_line(const ucsd_list_t *lines, size_t first, size_t end)
{
    const line_t *later = find_later_error(lines, end);
    const line_t *reason = NULL;

    for (size_t i = end; i < lines->count && !line_at(lines, i)->follows_gap &&
                         line_at(lines, i)->indent > line_at(lines, first)->indent;
         i++) {
        const line_t *line = line_at(lines, i);

        if (reason == NULL && line->is_complaint && strpbrk(line->text, "'\"") != NULL) {
            reason = line;
        }
        later = later == line && reason != NULL ? NULL : later;
    }
    later = later ?: reason;
    return later != NULL ? later->text : NULL;
}

/*
 * PETSc passes an error up to main() before it aborts, and prints "#2 f() at file:line" for each
 * step. The first step in main()'s directory is where the program made the call that failed.
 */
static const char *find_failed_call(const char *output, ucsd_arena_t *arena)
{
    ucsd_list_t lines = ucsd_list_split(output, arena, "\r\n");
    const char *directory = NULL;
    const char *found = NULL;

    for (size_t i = lines.count; i-- > 0;) {
        const char *line = lines.items[i];
        const char *file = strstr(line, "ERROR: #") != NULL ? strstr(line, "() at ") : NULL;
        const char *own =
            file != NULL ? ucsd_strf(arena, "%.*s", ucsd_dirname_length(file), file) : NULL;

        directory = directory ?: own;
        if (own != NULL && strcmp(own, directory) == 0) {
            found = line;
        }
    }
    return found;
}

/* With no error at the end: the last lines, after any complaint that a summary has pushed up. */
static ucsd_quote_t quote_last_lines(const ucsd_list_t *lines, ucsd_arena_t *arena)
{
    size_t first = lines->count - UCSD_MIN(lines->count, (size_t)PLAIN_LINES_MAX);
    size_t after_complaint = lines->count;

    while (after_complaint > 0 && !line_at(lines, after_complaint - 1)->is_complaint) {
        after_complaint--;
    }

    ucsd_quote_t quote = {.is_error = after_complaint > first};
    for (size_t i = 0; i < lines->count; i++) {
        if (i >= first || i + 1 == after_complaint) {
            ucsd_list_add(&quote.lines, arena, ucsd_quote_line(line_at(lines, i)->text, arena));
        }
    }
    return quote;
}

ucsd_quote_t ucsd_quote_error(const char *output, ucsd_arena_t *arena)
{
    ucsd_list_t lines = ucsd_read_printed_lines(output, arena);
    size_t first = find_message(&lines);
    ucsd_quote_t quote = {.is_error = true};

    if (first == lines.count) {
        return quote_last_lines(&lines, arena);
    }

    size_t end = quote_message(&lines, first, &quote.lines, arena);
    const char *closing = find_failed_call(output, arena) ?: find_closing_line(&lines, first, end);
    if (closing != NULL) {
        ucsd_list_add(&quote.lines, arena, ucsd_quote_line(closing, arena));
    }
    return quote;
}

bool ucsd_quote_is_labelled(const ucsd_quote_t *quote)
{
    return quote->is_error && has_label(quote->lines.items[0]);
}

static bool has_line(const ucsd_quote_t *quote, const char *text)
{
    UCSD_FOR_EACH (const char, line, &quote->lines) {
        if (strstr(line, text) != NULL) {
            return true;
        }
    }
    return false;
}

void ucsd_quote_extend(ucsd_quote_t *quote, const ucsd_quote_t *more, ucsd_arena_t *arena)
{
    UCSD_FOR_EACH (const char, line, &more->lines) {
        if (quote->lines.count < UCSD_QUOTE_LINES_MAX && !has_line(quote, line)) {
            ucsd_list_add(&quote->lines, arena, line);
        }
    }
}
