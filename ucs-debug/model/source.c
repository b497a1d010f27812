#include "model/source.h"

#include "base/line_reader.h"

#include <strings.h>
#include <sys/stat.h>

#define COLUMNS_MAX     120
#define FILE_SIZE_MAX   (64 << 20)
#define STATEMENT_REACH 8 /* lines on each side */
#define CLOCK_SLACK     2 /* seconds: copying files together does not keep their order in time */

typedef struct {
    ucsd_list_t lines;
    unsigned first; /* the number of the first of them */
    bool is_newer;  /* than the binary: after an edit, that line would be another one */
} source_t;

static source_t read_around(const ucsd_frame_t *frame, unsigned before, unsigned after,
                            ucsd_arena_t *arena)
{
    UCSD_AUTO(ucsd_fd_cleanup)
    int fd = frame->file != NULL && frame->line != 0 ? ucsd_open(frame->file) : -1;
    source_t source = {.first = frame->line > before ? frame->line - before : 1};
    ucsd_line_reader_t reader;
    struct stat status;
    const char *text;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > FILE_SIZE_MAX) {
        return source;
    }
    source.is_newer = frame->module != NULL && frame->module->modified != 0 &&
                      status.st_mtime > frame->module->modified + CLOCK_SLACK;

    ucsd_line_reader_init(&reader, fd);
    for (unsigned number = 1; !source.is_newer && number <= frame->line + after &&
                              (text = ucsd_line_reader_next(&reader)) != NULL;
         number++) {
        if (number >= source.first) {
            int length = (int)strlen(text) - ucsd_ends_with(text, "\r");

            ucsd_list_add(&source.lines, arena, ucsd_strf(arena, "%.*s", length, text));
        }
    }
    return source;
}

ucsd_list_t ucsd_excerpt(ucsd_arena_t *arena, const ucsd_frame_t *frame, unsigned context)
{
    source_t source = read_around(frame, context, context, arena);
    ucsd_list_t lines = {0};

    if (source.is_newer) {
        ucsd_list_add(&lines, arena, "  (the source is newer than the binary, so it is not shown)");
    }
    UCSD_FOR_EACH (const char, text, &source.lines) {
        unsigned number = source.first + (unsigned)text_index;

        ucsd_list_add(&lines, arena,
                      ucsd_strf(arena, "%c %4u |%s%.*s%s", number == frame->line ? '>' : ' ',
                                number, text[0] != '\0' ? " " : "", COLUMNS_MAX, text,
                                strlen(text) > COLUMNS_MAX ? "..." : ""));
    }
    return lines;
}

static bool has_extension(const char *file, const char *const *extensions)
{
    for (; *extensions != NULL; extensions++) {
        if (strcasecmp(strrchr(file, '.') ?: "", *extensions) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_fixed_form(const char *file)
{
    return has_extension(file, (const char *const[]){".f", ".for", ".ftn", ".f77", NULL});
}

bool ucsd_is_fortran_file(const char *file)
{
    return is_fixed_form(file) ||
           has_extension(file, (const char *const[]){".f90", ".f95", ".f03", ".f08", NULL});
}

/* In place: the comment at a line's end, the spaces before that, and what strings hold. */
static void remove_text(char *line, const char *file)
{
    bool is_fortran = ucsd_is_fortran_file(file);
    char quote = '\0';
    char *at = line;

    if (line[strspn(line, " \t")] == '#' || (is_fixed_form(file) && strspn(line, "cC*") > 0)) {
        *line = '\0';
    }
    for (; *at != '\0'; at++) {
        if (quote != '\0') {
            quote = (char)(*at == quote ? '\0' : quote);
            if (!is_fortran && at[0] == '\\' && at[1] != '\0') {
                *at++ = ' ';
            }
            *at = (char)(quote != '\0' ? ' ' : *at);
        } else if (*at == '"' || *at == '\'') {
            quote = *at;
        } else if (is_fortran ? *at == '!' : ucsd_starts_with(at, "//")) {
            break;
        } else if (!is_fortran && ucsd_starts_with(at, "/*")) {
            const char *end = strstr(at + 2, "*/");

            memset(at, ' ', end != NULL ? (size_t)(end + 2 - at) : strlen(at));
        }
    }
    while (at > line && (at[-1] == ' ' || at[-1] == '\t')) {
        at--;
    }
    *at = '\0';
}

static source_t read_code(const ucsd_frame_t *frame, unsigned before, unsigned after,
                          ucsd_arena_t *arena)
{
    source_t source = read_around(frame, before, after, arena);

    UCSD_FOR_EACH (char, line, &source.lines) {
        remove_text(line, frame->file);
    }
    return source;
}

ucsd_list_t ucsd_source_code(const ucsd_frame_t *frame, unsigned count, ucsd_arena_t *arena)
{
    return read_code(frame, 0, count - 1, arena).lines;
}

static bool is_continuation(const char *line)
{
    return strspn(line, " ") == 5 && line[5] != '\0' && line[5] != '0';
}

/* In C, only where that is plain: an operator or an open bracket joins the two lines. */
static bool goes_on(const char *line, const char *next, const char *file)
{
    const char *start = next + strspn(next, " \t");

    if (ucsd_is_fortran_file(file)) {
        return ucsd_ends_with(line, "&") || (is_fixed_form(file) && is_continuation(next));
    }
    if (line[0] == '\0' || start[0] == '\0' || strchr(";{}", line[strlen(line) - 1]) != NULL) {
        return false;
    }
    return strchr("+-*/%=,([&|<?", line[strlen(line) - 1]) != NULL ||
           (strchr("+-/=,)]|<?.", start[0]) != NULL && start[1] != '+' && start[1] != '-') ||
           ucsd_starts_with(start, "* ") || ucsd_starts_with(start, "&&");
}

const char *ucsd_source_statement(const ucsd_frame_t *frame, ucsd_arena_t *arena)
{
    source_t source = read_code(frame, STATEMENT_REACH, STATEMENT_REACH, arena);
    char **lines = (char **)source.lines.items;
    size_t first = frame->line - source.first;
    size_t last = first;

    if (first >= source.lines.count) {
        return NULL;
    }
    while (first > 0 && goes_on(lines[first - 1], lines[first], frame->file)) {
        first--;
    }
    while (last + 1 < source.lines.count && goes_on(lines[last], lines[last + 1], frame->file)) {
        last++;
    }

    bool is_fortran = ucsd_is_fortran_file(frame->file);
    for (size_t i = first; i <= last; i++) {
        if (is_fixed_form(frame->file) && is_continuation(lines[i])) {
            lines[i][5] = ' ';
        }
        lines[i] += strspn(lines[i], is_fortran ? " \t&" : " \t");
        lines[i][strcspn(lines[i], is_fortran ? "&" : "")] = '\0';
    }
    return ucsd_list_join(&(ucsd_list_t){source.lines.items + first, last - first + 1}, arena, " ");
}
