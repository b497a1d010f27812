#include "launch/news.h"

#define LINE_LENGTH_MAX 256

/* A job may print gigabytes, so most lines must be dismissed at a glance. */
static bool may_be_news(const ucsd_newsreader_t *reader, const char *line, size_t length)
{
    static const char *const starts[] = {"mpi",       "orte", "prte",   "prun", "Primary",
                                         "  Process", "=   ", "srun: ", NULL};

    for (size_t i = 0; ucsd_launchers[i] != NULL; i++) {
        if (reader->obituaries[i].lines_left > 0) {
            return true;
        }
    }
    for (const char *const *start = starts; *start != NULL; start++) {
        if (line[0] == **start && length > strlen(*start) &&
            memcmp(line, *start, strlen(*start)) == 0) {
            return true;
        }
    }
    return false;
}

ucsd_news_t ucsd_read_news(ucsd_newsreader_t *reader, const char *line, size_t length,
                           const ucsd_obituary_t **obituary_p)
{
    char copy[LINE_LENGTH_MAX];
    ucsd_news_t first = UCSD_NEWS_NONE;

    if (length >= sizeof(copy) || !may_be_news(reader, line, length)) {
        return UCSD_NEWS_NONE;
    }

    ucsd_format(copy, sizeof(copy), "%.*s", (int)length, line);
    for (size_t i = 0; ucsd_launchers[i] != NULL; i++) {
        ucsd_news_t news = ucsd_launchers[i]->read_news(copy, &reader->obituaries[i]);

        if (first == UCSD_NEWS_NONE) {
            first = news;
            *obituary_p = &reader->obituaries[i];
        }
    }
    return first;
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
        ucsd_format(word, size, "%.*s", (int)strcspn(at, ": \r\n"), at);
    }
}

void ucsd_ending_set_status(ucsd_ending_t *ending, int status)
{
    ending->status = status;
    ending->signal = status == 128 + SIGKILL ? SIGKILL : 0;
}
