#include "model/source.h"

#include "base/line_reader.h"

#include <sys/stat.h>

#define COLUMNS_MAX   120
#define FILE_SIZE_MAX (64 << 20)
#define CLOCK_SLACK   2 /* seconds: copying files together does not keep their order in time */

typedef struct {
    ucsd_list_t lines;
    unsigned first; /* the number of the first of them */
    bool is_newer;  /* than the binary: after an edit, that line would be another one */
} source_t;

static source_t read_around(const ucsd_frame_t *frame, unsigned context, ucsd_arena_t *arena)
{
    UCSD_AUTO(ucsd_fd_cleanup)
    int fd = frame->file != NULL && frame->line != 0 ? ucsd_open(frame->file) : -1;
    source_t source = {.first = frame->line > context ? frame->line - context : 1};
    ucsd_line_reader_t reader;
    struct stat status;
    const char *text;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > FILE_SIZE_MAX) {
        return source;
    }
    source.is_newer = frame->module != NULL && frame->module->modified != 0 &&
                      status.st_mtime > frame->module->modified + CLOCK_SLACK;

    ucsd_line_reader_init(&reader, fd);
    for (unsigned number = 1; !source.is_newer && number <= frame->line + context &&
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
    source_t source = read_around(frame, context, arena);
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

const char *ucsd_source_line(const ucsd_frame_t *frame, ucsd_arena_t *arena)
{
    source_t source = read_around(frame, 0, arena);

    return source.lines.count > 0 ? source.lines.items[0] : NULL;
}
