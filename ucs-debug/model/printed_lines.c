#include "model/printed_lines.h"

#include "base/text.h"
#include "util/memory.h"

#include <ctype.h>

#define DECORATION  " \t\r*=#%!~|-"
#define DIGITS      "0123456789"
#define WRAPPED_MIN 60 /* the length of a line that may have been broken at a margin */
#define JOINED_MAX  230

bool ucsd_has_part(const char *text, const char *const *parts)
{
    while (*parts != NULL && strcasestr(text, *parts) == NULL) {
        parts++;
    }
    return *parts != NULL;
}

static bool is_in_name(char letter)
{
    return isalpha((unsigned char)letter) || letter == '_';
}

bool ucsd_has_word(const char *text, const char *const *words)
{
    for (; *words != NULL; words++) {
        for (const char *at = text; (at = strcasestr(at, *words)) != NULL; at++) {
            if ((at == text || !is_in_name(at[-1])) && !is_in_name(at[strlen(*words)])) {
                return true;
            }
        }
    }
    return false;
}

/* ---- Ornaments ---- */

static void remove_colours(char *line)
{
    char *end = line;

    for (const char *at = line; *at != '\0'; at++) {
        size_t codes = ucsd_starts_with(at, "\033[") ? strspn(at + 2, DIGITS ";") : 0;

        if (ucsd_starts_with(at, "\033[") && at[2 + codes] == 'm') {
            at += 2 + codes;
        } else {
            *end++ = *at;
        }
    }
    *end = '\0';
}

/* "[3] ", which some programs put before each line of a rank, even an empty one. */
static char *skip_rank_label(char *line)
{
    char *end = line[0] == '[' ? line + 1 + strspn(line + 1, DIGITS) : line;

    return end > line + 1 && end[0] == ']' && (end[1] == ' ' || end[1] == '\0') ? end + 1 : line;
}

/* An arrow, or a row of a picture in the margin, such as CP2K's figure with a sign. */
static size_t drawing_length(const char *text)
{
    size_t length = strspn(text, "\\/|_>O");
    bool is_apart = text[length] == ' ' || text[length] == '\0';

    return is_apart && strspn(text, "O") < length ? length : 0;
}

/* Without the rows of stars and the like at its ends. */
static char *undecorate(char *line)
{
    char *end = strchr(line, '\0');
    char *start = line + strspn(line, DECORATION);

    while (drawing_length(start) > 0) {
        start += drawing_length(start);
        start += strspn(start, DECORATION);
    }
    while (end > start && strchr(DECORATION "<", end[-1]) != NULL) {
        end--;
    }
    *end = '\0';

    /* A sign or a lone mark belongs to the word that it touches. */
    return start > line && start < end && strchr("-#", start[-1]) != NULL &&
                   (start == line + 1 || isspace((unsigned char)start[-2]))
               ? start - 1
               : start;
}

/* A rule, or a row of a word that is drawn in large letters: "EEEEE  RRRR   R   R". */
static bool is_blank(const char *text)
{
    size_t letters = 0;

    for (const char *at = text; *at != '\0'; at++) {
        if (isupper((unsigned char)*at) && (at[1] == *at || at[1] == ' ' || at[1] == '\0')) {
            letters++;
        } else if (*at != ' ' && !ispunct((unsigned char)*at)) {
            return false;
        }
    }
    return letters == 0 || strstr(text, "  ") != NULL;
}

/* HDF5 gives each level of an error as "#001: FILE line 7 in H5F_open(): MESSAGE". */
static const char *skip_place(const char *text)
{
    const char *message = text[0] == '#' ? strstr(text, "(): ") : NULL;

    return message != NULL ? message + strlen("(): ") : text;
}

static bool is_number_after(const char *text, const char *start)
{
    return ucsd_starts_with(text, start) &&
           text[strlen(start) + strspn(text + strlen(start), "-" DIGITS)] == '\0';
}

/* As gdb, PETSc, libMesh and Intel's Fortran print one. */
static bool is_frame(const char *text)
{
    const char *mark = text[0] == '#' ? text : strstr(text, ": #");
    const char *second_column = text + strcspn(text, " ");

    second_column += strspn(second_column, " ");
    return (mark != NULL && isdigit((unsigned char)strchr(mark, '#')[1])) ||
           (isdigit((unsigned char)text[0]) && strstr(text, "::") != NULL &&
            ucsd_ends_with(text, ")")) ||
           strspn(second_column, DIGITS "ABCDEF") == 16 || ucsd_starts_with(second_column, "PC   ");
}

/* Banners, backtraces, bare statuses and the fields around a message add nothing to a verdict. */
static bool says_nothing(const char *text)
{
    static const char *const starts[] = {"Error termination",
                                         "Note: The following floating-point",
                                         "Could not print backtrace",
                                         "Backtrace",
                                         "note: run with `RUST_BACKTRACE",
                                         "at /",
                                         "at ./",
                                         "at ../",
                                         NULL};
    static const char *const fields[] = {
        "src_file: ", "src_line: ", "mpi_rank: ", "From node = ", "major: ", "minor: ", NULL};
    static const char *const parts[] = {"- Error Message", "End of Error Message", NULL};

    return ucsd_starts_with_one_of(text, starts) || ucsd_starts_with_one_of(text, fields) ||
           ucsd_has_part(text, parts) || is_frame(text) || is_number_after(text, "STOP ") ||
           is_number_after(text, "ERROR STOP ") || strcmp(text, "ERROR STOP") == 0 ||
           strcasecmp(text, "message:") == 0;
}

/* ---- Wording ---- */

/* Also Python's "x.py:3: UserWarning: ...", and glog's "[W1231 09:33:38 ...", as PyTorch writes. */
static bool is_warning(const char *text)
{
    const char *level = text + (text[0] == '[');

    return strncasecmp(text, "warning", strlen("warning")) == 0 ||
           (strstr(text, ".py:") != NULL && strstr(text, "Warning: ") != NULL) ||
           (level[0] == 'W' && strspn(level + 1, DIGITS) >= 3);
}

static bool starts_with_fraction(const char *text)
{
    const char *number = text + strspn(text, " :=+-");
    const char *mark = number + strspn(number, DIGITS);

    return (mark[0] == '.' && isdigit((unsigned char)mark[1])) ||
           (mark > number && strncasecmp(mark, "e-", 2) == 0);
}

/* To a scientist an error is also a quantity: "L2 error: 1.2e-3", "error norm = 0.5". */
static bool tells_of_an_error(const char *text)
{
    static const char *const denials[] = {"no error", "no errors", "without error",
                                          "without errors", NULL};

    if (ucsd_has_word(text, denials) && strchr(text, ':') == NULL) {
        return false;
    }
    if (strncasecmp(text, "error: ", strlen("error: ")) == 0 &&
        strchr(text + strlen("error: "), ' ') != NULL) {
        return true;
    }
    for (const char *at = text; (at = strcasestr(at, "error")) != NULL;) {
        at += strlen("error");

        const char *next_word = at + strspn(at, " ");
        while (isalpha((unsigned char)*next_word)) {
            next_word++;
        }
        if (!starts_with_fraction(next_word)) {
            return true;
        }
    }
    return false;
}

static void judge_wording(ucsd_printed_line_t *line, const char *text)
{
    static const char *const starts[] = {
        "STOP ",          "At line ", "Traceback ", "pure virtual ",
        "forrtl: severe", "usage:",   "Usage:",     NULL};
    static const char *const failures[] = {
        "cannot",  "can't",   "could not", "couldn't", "unable", "invalid", "not found",
        "no such", "illegal", "denied",    "too many", "failed", NULL};
    static const char *const labels[] = {"fatal",       "abort",   "fail",   "exception",
                                         "panic",       "missing", "assert", "terminate called",
                                         "terminating", "refuse",  NULL};
    static const char *const complaints[] = {"not exist",
                                             "not converge",
                                             "not converged",
                                             "no convergence",
                                             "not achieved",
                                             "diverged",
                                             "nan",
                                             "exceeded",
                                             "out of memory",
                                             "out of range",
                                             "too large",
                                             "too small",
                                             "too few",
                                             "not supported",
                                             "unsupported",
                                             "unrecognized",
                                             "unexpected",
                                             "mismatch",
                                             "SIGTERM",
                                             "SIGINT",
                                             "TERM signal",
                                             "INT signal",
                                             "received signal",
                                             NULL};
    static const char *const farewells[] = {"aborting", "exiting", "terminating",
                                            "endrun",   "bye",     NULL};
    bool has_failed = ucsd_has_part(text, failures);

    if (!is_warning(text)) {
        line->is_error = has_failed || ucsd_starts_with_one_of(text, starts) ||
                         ucsd_has_part(text, labels) || tells_of_an_error(text);
        line->is_complaint = has_failed || ucsd_has_word(text, complaints);
        line->is_farewell =
            !line->is_complaint && (ucsd_has_word(text, farewells) || strpbrk(text, " :") == NULL);
    }
}

static bool differ_only_in_numbers(const char *left, const char *right)
{
    static const char number[] = DIGITS ".+- ";

    for (;; left++, right++) {
        left += strspn(left, number);
        right += strspn(right, number);
        if (*left != *right || *left == '\0') {
            return *left == *right;
        }
    }
}

/* ---- From rows to lines ---- */

static bool is_table_row(const char *text)
{
    return strstr(text, "   ") != NULL;
}

/* A sentence goes on where it met the margin, and a heading in what is indented below it. */
static bool is_continued(const ucsd_printed_line_t *line, const ucsd_printed_line_t *next)
{
    size_t length = strlen(line->last_row);

    if (next->follows_gap || next->has_address ||
        strlen(line->text) + strlen(next->text) >= JOINED_MAX) {
        return false;
    }
    if (line->last_row[length - 1] == ':') {
        return next->indent > line->indent;
    }
    return length >= WRAPPED_MIN && isalpha((unsigned char)line->last_row[length - 1]) &&
           islower((unsigned char)next->text[0]) && next->is_error <= line->is_error &&
           !is_table_row(line->text) && !is_table_row(next->text);
}

static bool starts_with_line(const char *text, const char *line)
{
    return strncasecmp(text, line, strlen(line)) == 0 &&
           !isalnum((unsigned char)text[strlen(line)]);
}

static void add_line(ucsd_list_t *lines, ucsd_printed_line_t *line, ucsd_arena_t *arena)
{
    ucsd_printed_line_t *previous = lines->count > 0 ? lines->items[lines->count - 1] : NULL;

    if (previous != NULL && previous->is_error && starts_with_line(line->text, previous->text)) {
        line->follows_gap = previous->follows_gap; /* that was its banner, or a copy */
        lines->count--;
    } else if (previous != NULL && differ_only_in_numbers(previous->text, line->text)) {
        /* Lines that repeat tell of progress, as "step 7: error 1e-3" does. */
        previous->is_error = line->is_error = false;
        previous->is_complaint = line->is_complaint = false;
    } else if (previous != NULL && is_continued(previous, line)) {
        previous->text = ucsd_strf(arena, "%s %s", previous->text, line->text);
        previous->last_row = line->text;
        previous->is_error |= line->is_error;
        previous->is_complaint |= line->is_complaint;
        previous->is_farewell = false;
        return;
    }
    ucsd_list_add(lines, arena, line);
}

ucsd_list_t ucsd_read_printed_lines(const char *output, ucsd_arena_t *arena)
{
    char *rest = ucsd_keep(arena, output);
    ucsd_list_t lines = {0};
    bool has_gap = false;

    remove_colours(rest);
    while (rest != NULL) {
        char *row = skip_rank_label(strsep(&rest, "\n"));
        const char *start = undecorate(row);
        const char *text = skip_place(start);

        if (is_blank(text) || says_nothing(text)) {
            has_gap |= is_blank(text);
            continue;
        }

        ucsd_printed_line_t *line = UCSD_NEW(arena, ucsd_printed_line_t);
        const char *address = strstr(text, "http://") ?: strstr(text, "https://");
        int length = address != NULL ? (int)(address - text) : (int)strlen(text);
        *line = (ucsd_printed_line_t){.text = text,
                                      .last_row = text,
                                      .indent = (size_t)(start - row),
                                      .has_address = address != NULL,
                                      .follows_gap = has_gap};
        judge_wording(line, ucsd_strf(arena, "%.*s", length, text));
        add_line(&lines, line, arena);
        has_gap = false;
    }
    return lines;
}
