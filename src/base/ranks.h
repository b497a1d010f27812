/* Sets of ranks, written as ranges: "0-3,8". */
#ifndef UCSD_BASE_RANKS_H
#define UCSD_BASE_RANKS_H

#include "base/text.h"

/** Read the range at @a *text_p and move past it and its comma. False at the end or on junk. */
bool ucsd_ranks_next(const char **text_p, uint64_t *first_p, uint64_t *last_p);

bool ucsd_ranks_contain(const char *ranks, uint64_t rank);

/** Append ascending @a ranks as ranges; repeated values count once. */
void ucsd_ranks_format(ucsd_text_t *text, const int *ranks, size_t count);

#endif
