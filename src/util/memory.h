/* Memory for the command, which unlike the library may give up when there is none. */
#ifndef UCSD_UTIL_MEMORY_H
#define UCSD_UTIL_MEMORY_H

#include "base/arena.h"

/** @a memory, unless it is NULL; then the process ends with a message. */
void *ucsd_checked(void *memory) __attribute__((returns_nonnull));

#define UCSD_NEW_ARRAY(arena, type, count)                                                         \
    ((type *)ucsd_checked(ucsd_arena_alloc(arena, (count) * sizeof(type))))
#define UCSD_NEW(arena, type) UCSD_NEW_ARRAY(arena, type, 1)

/** As asprintf, of any length. */
char *ucsd_strf(ucsd_arena_t *arena, const char *format, ...) UCSD_PRINTF(2);

/** "64 KiB", "1.5 GiB" */
char *ucsd_size_text(uint64_t bytes, ucsd_arena_t *arena);

/** A copy of @a text, or NULL for NULL. */
char *ucsd_keep(ucsd_arena_t *arena, const char *text);

/** @a items, or a larger copy if it has no room for one more after @a count. */
void *ucsd_grow(ucsd_arena_t *arena, void *items, size_t count, size_t item_size);

/** Pointers, always followed by NULL so that it can serve as an argv. All zeros is empty. */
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
