/* Whole lines on a stream that thousands of ranks share, and that may be closed or stuck. */
#ifndef UCSD_BASE_OUTPUT_H
#define UCSD_BASE_OUTPUT_H

#include "base/compiler.h"

/** With its prefix, a line stays under PIPE_BUF, so that a pipe never interleaves it. */
#define UCSD_LINE_MAX 2048

typedef struct {
    int fd;
    bool is_patient; /* wait for a slow reader without limit, as an ordinary command does */
    bool is_stuck;   /* a write failed or timed out, so later ones are not tried */
    int pacing_left; /* milliseconds to spend, in all, on keeping a launcher from tearing lines */
    char prefix[128];
} ucsd_output_t;

/** Write the prefix and one line in a single write, with control characters made harmless. */
void ucsd_output_line(ucsd_output_t *output, const char *format, ...) UCSD_PRINTF(2);

/** Write "ucs-debug: " and one line to stderr, and return @a status. */
ucs_status_t ucsd_fail(ucs_status_t status, const char *format, ...) UCSD_PRINTF(2);

#define ucsd_warn(...) ((void)ucsd_fail(UCS_OK, __VA_ARGS__))

#endif
