/* A set of ranks, held as ranges in an arena. All zeros is empty. */
#ifndef UCSD_UTIL_RANK_SET_H
#define UCSD_UTIL_RANK_SET_H

#include "util/memory.h"

/** Ranks are below this. */
#ifndef UCSD_RANKS_MAX
#define UCSD_RANKS_MAX (1 << 24)
#endif

typedef struct {
    int first, last;
} ucsd_rank_range_t;

/** Adding out of order is cheap, because the calls that read a set sort it first. */
typedef struct {
    ucsd_rank_range_t *ranges;
    size_t count;
    bool is_unsorted;
} ucsd_rank_set_t;

/** A set to read from, which lasts to the end of the block. */
#define UCSD_ONE_RANK(rank) ((ucsd_rank_set_t){&(ucsd_rank_range_t){rank, rank}, 1, false})

void ucsd_rank_set_add_range(ucsd_rank_set_t *set, ucsd_arena_t *arena, int first, int last);
void ucsd_rank_set_add_all(ucsd_rank_set_t *set, ucsd_arena_t *arena, const ucsd_rank_set_t *other);

static inline void ucsd_rank_set_add(ucsd_rank_set_t *set, ucsd_arena_t *arena, int rank)
{
    ucsd_rank_set_add_range(set, arena, rank, rank);
}

/** Add "0-3,8". False for other text, or a rank that is not below @a limit. */
bool ucsd_rank_set_parse(ucsd_rank_set_t *set, ucsd_arena_t *arena, const char *text, int limit);

/** Returns @a set, with its ranges in order and apart. */
ucsd_rank_set_t *ucsd_rank_set_sort(ucsd_rank_set_t *set);

size_t ucsd_rank_set_size(ucsd_rank_set_t *set);
bool ucsd_rank_set_has(ucsd_rank_set_t *set, int rank);

/** The lowest rank, or -1. */
int ucsd_rank_set_first(ucsd_rank_set_t *set);

/** "0-3,8" */
char *ucsd_rank_set_text(ucsd_rank_set_t *set, ucsd_arena_t *arena);

/** The same for a reader: a long one ends in ",...". */
char *ucsd_rank_set_brief(ucsd_rank_set_t *set, ucsd_arena_t *arena);

/** "rank 4", "ranks 0-3,8", or "4096 ranks (0,2,4,...)" if that is long. */
char *ucsd_rank_set_phrase(ucsd_rank_set_t *set, ucsd_arena_t *arena);

/** In ascending order. `break` leaves only the current range. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define UCSD_FOR_EACH_RANK(rank, set)                                                              \
    for (size_t rank##_range = 0; rank##_range < ucsd_rank_set_sort(set)->count; rank##_range++)   \
        for (int rank = (set)->ranges[rank##_range].first;                                         \
             rank <= (set)->ranges[rank##_range].last; rank++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
