#include "capture/logs/labels.h"

#include "base/text.h"

#define DIGITS "0123456789"

/* A rank may be killed between its label and its frame, so whole lines are not doubted for ever. */
#define DOUBTED_FRAMES 64

static size_t host_length(const char *text)
{
    size_t colon = text[0] == '[' ? strcspn(text, ":] ") : 0;
    size_t digits = colon > 1 && text[colon] == ':' ? strspn(text + colon + 1, DIGITS) : 0;

    return digits > 0 && ucsd_starts_with(text + colon + 1 + digits, "] ")
               ? colon + 1 + digits + strlen("] ")
               : 0;
}

int ucsd_label_at(const char *text)
{
    bool is_label = text[0] == '[' && strspn(text + 1, " " DIGITS) == 2 && text[2] != ' ' &&
                    ucsd_starts_with(text + 3, "] ");
    int index = is_label ? (text[1] == ' ' ? 0 : text[1] - '0') * 10 + text[2] - '0' : -1;

    return index < UCSD_LABELS ? index : -1;
}

static size_t part_length(const char *text)
{
    return ucsd_label_at(text) >= 0 ? strlen("[ 0] ") : host_length(text);
}

const char *ucsd_labels_read(ucsd_labels_t *labels, const char *text)
{
    const char *last_host = NULL;
    const char *end = text;
    size_t count = 0;

    for (; part_length(end) > 0; end += part_length(end)) {
        last_host = ucsd_label_at(end) < 0 ? end : last_host;
    }

    bool has_frame = strstr(end, "[0x") != NULL;
    if (last_host == NULL && !has_frame) {
        return text; /* the program's own numbering */
    }
    for (const char *at = text; at < end; at += part_length(at)) {
        if (ucsd_label_at(at) >= 0) {
            labels->open[ucsd_label_at(at)]++;
            labels->open_count++;
            count++;
        }
    }
    if (end > text && (last_host != text || count != has_frame)) {
        labels->doubt_left = DOUBTED_FRAMES;
    }
    return last_host ?: text;
}

static bool is_open(const ucsd_labels_t *labels, int index)
{
    return index >= 0 && index < UCSD_LABELS && labels->open[index] > 0;
}

bool ucsd_labels_are_in_doubt(ucsd_labels_t *labels, int index)
{
    bool is_fresh = labels->doubt_left > 0;

    labels->doubt_left -= is_fresh;
    return is_open(labels, index) ? labels->open_count > 1 && is_fresh
                                  : labels->open_count > 0 && index < 0;
}

void ucsd_labels_close(ucsd_labels_t *labels, int index, bool is_signal_return)
{
    if (is_open(labels, index)) {
        labels->open[index]--;
        labels->is_guessed &= --labels->open_count > 0;
        labels->interrupted = is_signal_return ? index + 1 : labels->interrupted;
    }
}

static int lowest_open(const ucsd_labels_t *labels, int first)
{
    while (first < UCSD_LABELS && !is_open(labels, first)) {
        first++;
    }
    return first < UCSD_LABELS ? first : -1;
}

ucsd_place_t ucsd_labels_settle(ucsd_labels_t *labels, int index, ucsd_place_t by_code)
{
    int interrupted = labels->interrupted;
    int caller = is_open(labels, index) && index > interrupted
                     ? index
                     : lowest_open(labels, interrupted + 1);
    bool may_be_interrupted = interrupted > 0 && is_open(labels, interrupted);

    if (by_code == UCSD_PLACE_SIGNAL_RETURN) {
        ucsd_labels_close(labels, lowest_open(labels, 0), interrupted == 0);
        return by_code;
    }
    if (may_be_interrupted &&
        (by_code == UCSD_PLACE_INTERRUPTED || (caller < 0 && !labels->is_guessed))) {
        ucsd_labels_close(labels, interrupted, false);
        return UCSD_PLACE_INTERRUPTED;
    }
    labels->is_guessed |= may_be_interrupted;
    ucsd_labels_close(labels, caller >= 0 ? caller : lowest_open(labels, 0), false);
    return may_be_interrupted ? UCSD_PLACE_EITHER : UCSD_PLACE_CALLER;
}
