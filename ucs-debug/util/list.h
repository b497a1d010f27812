/* A growing list of pointers, in an arena. */
#ifndef UCSD_UTIL_LIST_H
#define UCSD_UTIL_LIST_H

#include "util/memory.h"

/** Always followed by NULL, so that it can serve as an argv. All zeros is empty. */
typedef struct {
    void **items;
    size_t count;
} ucsd_list_t;

void ucsd_list_add(ucsd_list_t *list, ucsd_arena_t *arena, const void *item);
void ucsd_list_add_all(ucsd_list_t *list, ucsd_arena_t *arena, const char *const *items);

/** @a compare gets the items themselves. Equal items keep no particular order. */
void ucsd_list_sort(ucsd_list_t *list, int (*compare)(const void *, const void *));

/** For a list of strings. */
bool ucsd_list_has(const ucsd_list_t *list, const char *text);
char *ucsd_list_join(const ucsd_list_t *list, ucsd_arena_t *arena, const char *separator);
ucsd_list_t ucsd_list_split(const char *text, ucsd_arena_t *arena, const char *separators);

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define UCSD_FOR_EACH(type, item, list)                                                            \
    for (size_t item##_index = 0, item##_broke = 0; !item##_broke && item##_index < (list)->count; \
         item##_index++)                                                                           \
        for (type *item = (item##_broke = 1, (list)->items[item##_index]); item##_broke;           \
             item##_broke = 0)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
