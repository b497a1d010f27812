#include "job/messages.h"

#include <stdio.h>

#define PERIOD    20
#define ALLOWANCE 16384

static void read_line(ucsd_messages_t *messages, const char *line, size_t length)
{
    const ucsd_ending_message_t *said = NULL;
    ucsd_message_kind_t kind = ucsd_read_ending(&messages->reader, line, length, &said);

    if (kind == UCSD_SAYS_NOTHING) {
        return;
    }

    ucsd_event_t event = {.type = kind == UCSD_SAYS_ALARM ? UCSD_EVENT_ALARM : UCSD_EVENT_ENDING,
                          .time = ucsd_wall_time(),
                          .launcher = ucsd_launchers[said - messages->reader.messages],
                          .ending = said->ending};
    snprintf(event.identity.host, sizeof(event.identity.host), "%s", said->host);
    ucsd_journal_add(messages->journal, &event);
}

static void read_lines(ucsd_messages_t *messages, const char *lines, size_t size)
{
    for (size_t start = 0; start < size;) {
        size_t length = ucsd_line_length(lines + start, size - start);

        read_line(messages, lines + start, length);
        start += length;
    }
}

void ucsd_messages_catch_up(ucsd_messages_t *messages)
{
    read_lines(messages, messages->tail, messages->tail_size);
    messages->tail_size = 0;
}

static void put_off(ucsd_messages_t *messages, const char *lines, size_t size)
{
    size_t added = UCSD_MIN(size, sizeof(messages->tail));
    size_t kept = UCSD_MIN(messages->tail_size, sizeof(messages->tail) - added);

    memmove(messages->tail, messages->tail + messages->tail_size - kept, kept);
    memcpy(messages->tail + kept, lines + size - added, added);
    messages->tail_size = kept + added;
}

void ucsd_messages_feed(ucsd_messages_t *messages, const char *lines, size_t size)
{
    if (ucsd_now() >= messages->period_end) {
        ucsd_messages_catch_up(messages);
        messages->period_end = ucsd_deadline(PERIOD);
        messages->allowance = ALLOWANCE;
    }

    const char *newline = memrchr(lines, '\n', UCSD_MIN(size, messages->allowance));
    size_t at_once = newline != NULL ? (size_t)(newline + 1 - lines) : 0;
    if (size <= messages->allowance) {
        read_lines(messages, lines, size);
        messages->allowance -= size;
    } else {
        read_lines(messages, lines, at_once);
        put_off(messages, lines + at_once, size - at_once);
        messages->allowance = 0;
    }
}

void ucsd_messages_follow_file(ucsd_messages_t *messages, int fd, off_t *offset_p)
{
    char lines[4 * ALLOWANCE];
    off_t start = UCSD_MAX(*offset_p, lseek(fd, 0, SEEK_END) - (off_t)sizeof(lines));
    ssize_t count = pread(fd, lines, sizeof(lines), start);
    const char *newline = count > 0 ? memrchr(lines, '\n', (size_t)count) : NULL;

    if (newline != NULL) {
        read_lines(messages, lines, (size_t)(newline + 1 - lines));
        *offset_p = start + (newline + 1 - lines);
    }
}
