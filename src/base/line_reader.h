/* Reading a file by lines, without stdio or the heap. */
#ifndef UCSD_BASE_LINE_READER_H
#define UCSD_BASE_LINE_READER_H

#include "base/compiler.h"

#include <limits.h>

typedef struct {
    int fd;
    size_t start, end;
    bool is_skipping; /* inside the rest of a line that was too long */
    char buffer[PATH_MAX + 128];
} ucsd_line_reader_t;

void ucsd_line_reader_init(ucsd_line_reader_t *reader, int fd);

/** The next line without its newline, cut to the buffer and valid until the next call, or NULL. */
char *ucsd_line_reader_next(ucsd_line_reader_t *reader);

#endif
