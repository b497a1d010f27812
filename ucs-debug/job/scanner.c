#include "job/scanner.h"

#include "job/unloaded.h"

#include <stdio.h>

#define PERIOD    20
#define ALLOWANCE 16384

static void read_line(ucsd_scanner_t *scanner, const char *line, size_t length)
{
    const ucsd_ending_message_t *said = NULL;
    ucsd_message_kind_t kind = ucsd_read_ending(scanner->reader, line, length, &said);

    if (!scanner->has_met_unloaded && ucsd_says_unloaded(line, length)) {
        scanner->has_met_unloaded = true;
        ucsd_journal_add(scanner->journal, &(ucsd_event_t){.type = UCSD_EVENT_UNLOADED});
    }
    if (kind == UCSD_SAYS_NOTHING) {
        return;
    }

    ucsd_event_t event = {.type = kind == UCSD_SAYS_ALARM ? UCSD_EVENT_ALARM : UCSD_EVENT_ENDING,
                          .time = ucsd_wall_time(),
                          .launcher = ucsd_launchers[said - scanner->reader->messages],
                          .ending = said->ending};
    snprintf(event.identity.host, sizeof(event.identity.host), "%s", said->host);
    ucsd_journal_add(scanner->journal, &event);
}

static void read_lines(ucsd_scanner_t *scanner, const char *lines, size_t size)
{
    for (size_t start = 0; start < size;) {
        size_t length = ucsd_line_length(lines + start, size - start);

        read_line(scanner, lines + start, length);
        start += length;
    }
}

void ucsd_scanner_catch_up(ucsd_scanner_t *scanner)
{
    read_lines(scanner, scanner->tail, scanner->tail_size);
    scanner->tail_size = 0;
}

static void put_off(ucsd_scanner_t *scanner, const char *lines, size_t size)
{
    size_t added = UCSD_MIN(size, sizeof(scanner->tail));
    size_t kept = UCSD_MIN(scanner->tail_size, sizeof(scanner->tail) - added);

    memmove(scanner->tail, scanner->tail + scanner->tail_size - kept, kept);
    memcpy(scanner->tail + kept, lines + size - added, added);
    scanner->tail_size = kept + added;
}

void ucsd_scanner_feed(ucsd_scanner_t *scanner, const char *lines, size_t size)
{
    if (ucsd_now() >= scanner->period_end) {
        ucsd_scanner_catch_up(scanner);
        scanner->period_end = ucsd_deadline(PERIOD);
        scanner->allowance = ALLOWANCE;
    }

    const char *newline = memrchr(lines, '\n', UCSD_MIN(size, scanner->allowance));
    size_t at_once = newline != NULL ? (size_t)(newline + 1 - lines) : 0;
    if (size <= scanner->allowance) {
        read_lines(scanner, lines, size);
        scanner->allowance -= size;
    } else {
        read_lines(scanner, lines, at_once);
        put_off(scanner, lines + at_once, size - at_once);
        scanner->allowance = 0;
    }
}

void ucsd_scanner_follow_file(ucsd_scanner_t *scanner, int fd, off_t *offset_p)
{
    char lines[4 * ALLOWANCE];
    off_t start = UCSD_MAX(*offset_p, lseek(fd, 0, SEEK_END) - (off_t)sizeof(lines));
    ssize_t count = pread(fd, lines, sizeof(lines), start);
    const char *newline = count > 0 ? memrchr(lines, '\n', (size_t)count) : NULL;

    if (newline != NULL) {
        read_lines(scanner, lines, (size_t)(newline + 1 - lines));
        *offset_p = start + (newline + 1 - lines);
    }
}
