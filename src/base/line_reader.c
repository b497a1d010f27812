#include "base/line_reader.h"

#include "base/sys.h"

#include <string.h>

void ucsd_line_reader_init(ucsd_line_reader_t *reader, int fd)
{
    reader->fd = fd;
    reader->start = reader->end = 0;
    reader->is_skipping = false;
}

static bool refill(ucsd_line_reader_t *reader)
{
    reader->end -= reader->start;
    memmove(reader->buffer, reader->buffer + reader->start, reader->end);
    reader->start = 0;

    size_t room = sizeof(reader->buffer) - 1 - reader->end;
    size_t count = ucsd_read_all(reader->fd, reader->buffer + reader->end, room);
    reader->end += count;
    return count > 0;
}

char *ucsd_line_reader_next(ucsd_line_reader_t *reader)
{
    for (;;) {
        char *newline = memchr(reader->buffer + reader->start, '\n', reader->end - reader->start);
        if (newline == NULL && refill(reader)) {
            continue;
        }
        if (reader->start == reader->end) {
            return NULL;
        }

        char *line = reader->buffer + reader->start;
        size_t stop = newline != NULL ? (size_t)(newline - reader->buffer) : reader->end;
        bool is_a_tail = reader->is_skipping;

        reader->buffer[stop] = '\0';
        reader->start = UCSD_MIN(stop + 1, reader->end);
        reader->is_skipping = newline == NULL;
        if (!is_a_tail) {
            return line;
        }
    }
}
