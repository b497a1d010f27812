#include "util/rank_set.h"

#include "base/ranks.h"

#include <stdlib.h>

#define RANGE_TEXT_MAX sizeof(",16777215-16777215")
#define BRIEF_LENGTH   ((size_t)28)

void ucsd_rank_set_add_range(ucsd_rank_set_t *set, ucsd_arena_t *arena, int first, int last)
{
    ucsd_rank_range_t *latest = set->count > 0 ? &set->ranges[set->count - 1] : NULL;

    if (latest != NULL && first >= latest->first && first <= latest->last + 1) {
        latest->last = UCSD_MAX(latest->last, last);
        return;
    }
    set->is_unsorted |= latest != NULL && first < latest->first;
    set->ranges = ucsd_grow(arena, set->ranges, set->count, sizeof(*set->ranges));
    set->ranges[set->count++] = (ucsd_rank_range_t){first, last};
}

void ucsd_rank_set_add_all(ucsd_rank_set_t *set, ucsd_arena_t *arena, const ucsd_rank_set_t *other)
{
    for (size_t i = 0; i < other->count; i++) {
        ucsd_rank_set_add_range(set, arena, other->ranges[i].first, other->ranges[i].last);
    }
}

bool ucsd_rank_set_parse(ucsd_rank_set_t *set, ucsd_arena_t *arena, const char *text, int limit)
{
    uint64_t first;
    uint64_t last;

    while (text != NULL && ucsd_ranks_next(&text, &first, &last)) {
        if (last >= (uint64_t)limit) {
            return false;
        }
        ucsd_rank_set_add_range(set, arena, (int)first, (int)last);
    }
    return text != NULL && *text == '\0';
}

static int compare_ranges(const void *left, const void *right)
{
    return UCSD_COMPARE(((const ucsd_rank_range_t *)left)->first,
                        ((const ucsd_rank_range_t *)right)->first);
}

ucsd_rank_set_t *ucsd_rank_set_sort(ucsd_rank_set_t *set)
{
    if (!set->is_unsorted) {
        return set;
    }

    ucsd_rank_range_t *kept = set->ranges;
    qsort(set->ranges, set->count, sizeof(*set->ranges), compare_ranges);
    for (size_t i = 1; i < set->count; i++) {
        if (set->ranges[i].first <= kept->last + 1) {
            kept->last = UCSD_MAX(kept->last, set->ranges[i].last);
        } else {
            *++kept = set->ranges[i];
        }
    }
    set->count = (size_t)(kept + 1 - set->ranges);
    set->is_unsorted = false;
    return set;
}

size_t ucsd_rank_set_size(ucsd_rank_set_t *set)
{
    size_t size = 0;

    for (size_t i = 0; i < ucsd_rank_set_sort(set)->count; i++) {
        size += (size_t)(set->ranges[i].last - set->ranges[i].first) + 1;
    }
    return size;
}

static int compare_with_range(const void *rank, const void *item)
{
    const ucsd_rank_range_t *range = item;

    return *(const int *)rank < range->first ? -1 : *(const int *)rank > range->last;
}

bool ucsd_rank_set_has(ucsd_rank_set_t *set, int rank)
{
    return ucsd_rank_set_sort(set)->count > 0 &&
           bsearch(&rank, set->ranges, set->count, sizeof(*set->ranges), compare_with_range) !=
               NULL;
}

int ucsd_rank_set_first(ucsd_rank_set_t *set)
{
    return ucsd_rank_set_sort(set)->count > 0 ? set->ranges[0].first : -1;
}

static char *format(ucsd_rank_set_t *set, ucsd_arena_t *arena, size_t length_max)
{
    size_t size = UCSD_MIN(ucsd_rank_set_sort(set)->count * RANGE_TEXT_MAX, length_max) +
                  RANGE_TEXT_MAX + sizeof(",...");
    char *buffer = ucsd_checked(malloc(size));
    ucsd_text_t text = ucsd_text_init(buffer, size);
    size_t i = 0;

    for (; i < set->count && text.length < length_max; i++) {
        ucsd_text_add(&text, "%s%d", i > 0 ? "," : "", set->ranges[i].first);
        if (set->ranges[i].last != set->ranges[i].first) {
            ucsd_text_add(&text, "-%d", set->ranges[i].last);
        }
    }
    ucsd_text_add(&text, "%s", i < set->count ? ",..." : "");

    char *kept = ucsd_keep(arena, buffer);
    free(buffer);
    return kept;
}

char *ucsd_rank_set_text(ucsd_rank_set_t *set, ucsd_arena_t *arena)
{
    return format(set, arena, SIZE_MAX / 2);
}

char *ucsd_rank_set_brief(ucsd_rank_set_t *set, ucsd_arena_t *arena)
{
    return format(set, arena, BRIEF_LENGTH);
}

char *ucsd_rank_set_phrase(ucsd_rank_set_t *set, ucsd_arena_t *arena)
{
    const char *brief = ucsd_rank_set_brief(set, arena);
    size_t size = ucsd_rank_set_size(set);

    return ucsd_ends_with(brief, "...")
               ? ucsd_strf(arena, "%zu ranks (%s)", size, brief)
               : ucsd_strf(arena, "rank%s %s", size == 1 ? "" : "s", brief);
}
