#include "launch/endings.h"

#include "protocol/environment.h"

#include <stdio.h>

#define LINE_LENGTH_MAX 512

/* A job may print gigabytes, so most lines must be dismissed at a glance. */
static bool may_tell_of_ending(const ucsd_launcher_t *launcher, const char *line, size_t length)
{
    for (const char *const *start = launcher->ending_starts; *start != NULL; start++) {
        if (line[0] == **start && length > strlen(*start) &&
            memcmp(line, *start, strlen(*start)) == 0) {
            return true;
        }
    }
    return false;
}

ucsd_message_kind_t ucsd_read_ending(ucsd_ending_reader_t *reader, const char *line, size_t length,
                                     const ucsd_ending_message_t **message_p)
{
    char copy[LINE_LENGTH_MAX];
    ucsd_message_kind_t first = UCSD_SAYS_NOTHING;

    for (size_t i = 0; ucsd_launchers[i] != NULL && length > 0 && length < sizeof(copy); i++) {
        ucsd_ending_message_t *message = &reader->messages[i];

        if (message->lines_left == 0 && !may_tell_of_ending(ucsd_launchers[i], line, length)) {
            continue;
        }

        memcpy(copy, line, length);
        copy[length] = '\0';
        ucsd_message_kind_t kind = ucsd_launchers[i]->read_ending(copy, message);
        if (first == UCSD_SAYS_NOTHING) {
            first = kind;
            *message_p = message;
        }
    }
    return first;
}

bool ucsd_says_not_installed(const char *line)
{
    for (const ucsd_launcher_t *const *launcher = ucsd_launchers; *launcher != NULL; launcher++) {
        if (strstr(line, (*launcher)->missing_program_sign) != NULL) {
            return true;
        }
    }
    return strstr(line, "error while loading") != NULL ||
           strstr(line, UCSD_COLLECTOR_COMMAND) != NULL;
}

bool ucsd_number_after(const char *line, const char *label, int *value_p)
{
    const char *at = strstr(line, label);
    uint64_t value;

    if (at == NULL) {
        return false;
    }
    at += strlen(label);
    at += strspn(at, " ");
    if (!ucsd_parse_number(&at, 10, &value) || value >= UCSD_RANKS_MAX) {
        return false;
    }
    *value_p = (int)value;
    return true;
}

void ucsd_word_after(const char *line, const char *label, char *word, size_t size)
{
    const char *at = strstr(line, label);

    if (at != NULL) {
        at += strlen(label);
        snprintf(word, size, "%.*s", (int)strcspn(at, ": \r\n"), at);
    }
}

void ucsd_ending_set_status(ucsd_ending_t *ending, int status)
{
    ending->status = status;
    ending->signal = status == 128 + SIGKILL ? SIGKILL : 0;
}
