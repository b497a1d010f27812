#include "render/excerpt.h"

#include "base/line_reader.h"

#include <sys/stat.h>

#define COLUMNS_MAX   160
#define FILE_SIZE_MAX (64 << 20)
#define CLOCK_SLACK   2 /* seconds: copying files together does not keep their order in time */

ucsd_list_t ucsd_excerpt(ucsd_arena_t *arena, const ucsd_frame_t *frame, unsigned context)
{
    UCSD_AUTO(ucsd_fd_cleanup)
    int fd = frame->file != NULL && frame->line != 0 ? ucsd_open(frame->file) : -1;
    ucsd_line_reader_t reader;
    struct stat status;
    ucsd_list_t lines = {0};
    const char *text;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > FILE_SIZE_MAX) {
        return lines;
    }

    /* After an edit, that line would be another one. */
    if (frame->module != NULL && frame->module->modified != 0 &&
        status.st_mtime > frame->module->modified + CLOCK_SLACK) {
        ucsd_list_add(&lines, arena, "  (the source is newer than the binary, so it is not shown)");
        return lines;
    }

    ucsd_line_reader_init(&reader, fd);
    for (unsigned number = 1;
         number <= frame->line + context && (text = ucsd_line_reader_next(&reader)) != NULL;
         number++) {
        if (number + context >= frame->line) {
            size_t length = strlen(text) - ucsd_ends_with(text, "\r");

            ucsd_list_add(&lines, arena,
                          ucsd_strf(arena, "%c %4u |%s%.*s%s", number == frame->line ? '>' : ' ',
                                    number, length > 0 ? " " : "",
                                    (int)UCSD_MIN(length, COLUMNS_MAX), text,
                                    length > COLUMNS_MAX ? "..." : ""));
        }
    }
    return lines;
}
