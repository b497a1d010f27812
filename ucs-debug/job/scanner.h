/* Finding what a launcher says of a rank's death among the job's own output. */
#ifndef UCSD_JOB_SCANNER_H
#define UCSD_JOB_SCANNER_H

#include "job/journal.h"
#include "launch/endings.h"

/**
 * For one stream. Reading each line of a flood would slow the job down, so only some kilobytes are
 * read in each short period: the first that come, and the last.
 */
typedef struct {
    ucsd_journal_t *journal;
    ucsd_ending_reader_t *reader; /* shared: hydra spreads one message over stdout and stderr */
    ucsd_time_t period_end;
    size_t allowance; /* what is left for this period */
    bool has_met_unloaded;
    size_t tail_size;
    char tail[4096];
} ucsd_scanner_t;

/** Journal the messages in the stream's next lines. */
void ucsd_scanner_feed(ucsd_scanner_t *scanner, const char *lines, size_t size);

/** Read the lines that have been put off. Call it at period_end while tail_size is not 0. */
void ucsd_scanner_catch_up(ucsd_scanner_t *scanner);

/** Read the end of what a file has gained since @a *offset_p, which moves past that. */
void ucsd_scanner_follow_file(ucsd_scanner_t *scanner, int fd, off_t *offset_p);

/** The length of the first line of @a text, with its newline if it has one. */
static inline size_t ucsd_line_length(const char *text, size_t size)
{
    const char *newline = memchr(text, '\n', size);

    return newline != NULL ? (size_t)(newline + 1 - text) : size;
}

#endif
