#include "base/ranks.h"

static bool parse_spaced_number(const char **text_p, uint64_t *value_p)
{
    *text_p += strspn(*text_p, " \t");
    if (!ucsd_parse_number(text_p, 10, value_p)) {
        return false;
    }
    *text_p += strspn(*text_p, " \t");
    return true;
}

bool ucsd_ranks_next(const char **text_p, uint64_t *first_p, uint64_t *last_p)
{
    const char *text = *text_p;

    if (!parse_spaced_number(&text, first_p)) {
        return false;
    }
    *last_p = *first_p;
    if (*text == '-') {
        text++;
        if (!parse_spaced_number(&text, last_p) || *last_p < *first_p) {
            return false;
        }
    }
    *text_p = text + (*text == ',');
    return true;
}

bool ucsd_ranks_contain(const char *ranks, uint64_t rank)
{
    uint64_t first;
    uint64_t last;

    while (ucsd_ranks_next(&ranks, &first, &last)) {
        if (rank >= first && rank <= last) {
            return true;
        }
    }
    return false;
}

void ucsd_ranks_format(ucsd_text_t *text, const int *ranks, size_t count)
{
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && ranks[last + 1] - ranks[last] <= 1) {
            last++;
        }
        ucsd_text_add(text, "%s%d", first > 0 ? "," : "", ranks[first]);
        if (ranks[last] != ranks[first]) {
            ucsd_text_add(text, "-%d", ranks[last]);
        }
    }
}
