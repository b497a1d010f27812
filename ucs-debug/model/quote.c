#include "model/quote.h"

#include "base/text.h"
#include "util/memory.h"

#include <ctype.h>

#define LINE_LENGTH_MAX 240
#define SEARCHED_LINES  12 /* for the start of a message, not counting those that say nothing */
#define PLAIN_LINES_MAX 2  /* to quote if none is worded as an error */
#define DECORATION      " \t\r*=#%!~|-"

typedef struct {
    const char *text;
    bool is_error;
    bool has_address; /* on the web */
    bool follows_gap; /* a blank line or a rule */
} line_t;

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

static bool has_one_of(const char *text, const char *const *parts)
{
    while (*parts != NULL && strcasestr(text, *parts) == NULL) {
        parts++;
    }
    return *parts != NULL;
}

/* Without colours, and without the rows of stars and the like at its ends. */
static char *undecorate(char *line)
{
    char *end = line;

    for (const char *at = line; *at != '\0'; at++) {
        size_t codes = ucsd_starts_with(at, "\033[") ? strspn(at + 2, "0123456789;") : 0;

        if (ucsd_starts_with(at, "\033[") && at[2 + codes] == 'm') {
            at += 2 + codes;
        } else {
            *end++ = *at;
        }
    }
    while (end > line && strchr(DECORATION, end[-1]) != NULL) {
        end--;
    }
    *end = '\0';

    /* A sign or a lone mark belongs to the word that it touches. */
    size_t start = strspn(line, DECORATION);
    return start > 0 && strchr("-#", line[start - 1]) != NULL &&
                   (start == 1 || isspace((unsigned char)line[start - 2]))
               ? line + start - 1
               : line + start;
}

static bool is_number_after(const char *text, const char *start)
{
    return ucsd_starts_with(text, start) &&
           text[strlen(start) + strspn(text + strlen(start), "-0123456789")] == '\0';
}

/* Banners, backtraces and bare statuses say nothing that the verdict lacks. */
static bool says_nothing(const char *text)
{
    static const char *const starts[] = {"Error termination",
                                         "Note: The following floating-point",
                                         "Could not print backtrace",
                                         "Backtrace",
                                         "at /",
                                         "at ./",
                                         "at ../",
                                         NULL};
    static const char *const parts[] = {"- Error Message", "End of Error Message", NULL};
    const char *frame = text[0] == '#' ? text : strstr(text, ": #");

    return ucsd_starts_with_one_of(text, starts) || has_one_of(text, parts) ||
           (frame != NULL && isdigit((unsigned char)strchr(frame, '#')[1])) ||
           is_number_after(text, "STOP ") || is_number_after(text, "ERROR STOP ") ||
           strcmp(text, "ERROR STOP") == 0;
}

/* Also Python's "x.py:3: UserWarning: ...", and glog's "[W1231 09:33:38 ...", as PyTorch writes. */
static bool is_warning(const char *text)
{
    const char *level = text + (text[0] == '[');

    return strncasecmp(text, "warning", strlen("warning")) == 0 ||
           (strstr(text, ".py:") != NULL && strstr(text, "Warning: ") != NULL) ||
           (level[0] == 'W' && strspn(level + 1, "0123456789") >= 3);
}

static bool is_worded_as_error(const char *text)
{
    static const char *const starts[] = {"STOP ", "At line ", "Traceback ", "pure virtual ", NULL};
    static const char *const words[] = {
        "error",    "fatal",   "abort",   "fail",      "cannot",  "can't",     "could not",
        "couldn't", "unable",  "invalid", "not found", "no such", "exception", "illegal",
        "panic",    "missing", "denied",  "too many",  "assert",  "terminate", NULL};

    return ucsd_starts_with_one_of(text, starts) || (has_one_of(text, words) && !is_warning(text));
}

static bool differ_only_in_numbers(const char *left, const char *right)
{
    static const char number[] = "0123456789.+- ";

    for (;; left++, right++) {
        left += strspn(left, number);
        right += strspn(right, number);
        if (*left != *right || *left == '\0') {
            return *left == *right;
        }
    }
}

static ucsd_list_t read_lines(const char *output, ucsd_arena_t *arena)
{
    char *rest = ucsd_keep(arena, output);
    ucsd_list_t lines = {0};
    line_t *previous = NULL;
    bool has_gap = false;

    while (rest != NULL) {
        const char *text = undecorate(strsep(&rest, "\n"));

        if (text[0] == '\0' || says_nothing(text)) {
            has_gap |= text[0] == '\0';
            continue;
        }

        line_t *line = UCSD_NEW(arena, line_t);
        const char *address = strstr(text, "http://") ?: strstr(text, "https://");
        int length = address != NULL ? (int)(address - text) : (int)strlen(text);
        *line = (line_t){text, is_worded_as_error(ucsd_strf(arena, "%.*s", length, text)),
                         address != NULL, has_gap};

        /* Lines that repeat tell of progress, as "step 7: error 1e-3" does. */
        if (previous != NULL && differ_only_in_numbers(previous->text, text)) {
            previous->is_error = line->is_error = false;
        }
        ucsd_list_add(&lines, arena, line);
        previous = line;
        has_gap = false;
    }
    return lines;
}

static const line_t *line_at(const ucsd_list_t *lines, size_t index)
{
    return lines->items[index];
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
    if (first > 0 && first + 1 == lines->count &&
        strpbrk(line_at(lines, first)->text, " :") == NULL) {
        first--;
    }
    return first;
}

/* One past the last line of the message that starts at @a first. */
static size_t find_end(const ucsd_list_t *lines, size_t first)
{
    size_t end = first + 1;

    while (end < UCSD_MIN(lines->count, first + UCSD_QUOTE_LINES_MAX - 1) &&
           !line_at(lines, end)->has_address &&
           (!line_at(lines, end)->follows_gap || end == first + 1)) {
        end++;
    }
    return end;
}

/* The last error that is apart from the message before @a end, which may have been harmless. */
static const char *find_later_error(const ucsd_list_t *lines, size_t end)
{
    const char *later = NULL;
    bool is_apart = false;

    for (size_t i = end; i < lines->count; i++) {
        const line_t *line = line_at(lines, i);

        is_apart |=
            !line_at(lines, i - 1)->is_error ||
            strncmp(line->text, line_at(lines, end - 1)->text, strcspn(line->text, ":") + 1) != 0;
        if (is_apart && line->is_error && !line->has_address) {
            later = line->text;
        }
    }
    return later;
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

ucsd_quote_t ucsd_quote_error(const char *output, ucsd_arena_t *arena)
{
    ucsd_list_t lines = read_lines(output, arena);
    size_t first = find_message(&lines);
    ucsd_quote_t quote = {.is_error = first < lines.count};
    size_t end = quote.is_error ? find_end(&lines, first) : lines.count;

    if (!quote.is_error) {
        first -= UCSD_MIN(lines.count, (size_t)PLAIN_LINES_MAX);
    }
    for (size_t i = first; i < end; i++) {
        ucsd_list_add(&quote.lines, arena, ucsd_quote_line(line_at(&lines, i)->text, arena));
    }

    const char *later = find_failed_call(output, arena) ?: find_later_error(&lines, end);
    if (later != NULL) {
        ucsd_list_add(&quote.lines, arena, ucsd_quote_line(later, arena));
    }
    return quote;
}
