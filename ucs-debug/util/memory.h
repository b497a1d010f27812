/* Memory for the command, which unlike the library may give up when there is none. */
#ifndef UCSD_UTIL_MEMORY_H
#define UCSD_UTIL_MEMORY_H

#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/** @a memory, unless it is NULL; then the process ends with a message. */
void *ucsd_checked(void *memory) __attribute__((returns_nonnull));

#define UCSD_NEW_ARRAY(arena, type, count)                                                         \
    ((type *)ucsd_checked(ucsd_arena_alloc(arena, (count) * sizeof(type))))
#define UCSD_NEW(arena, type) UCSD_NEW_ARRAY(arena, type, 1)

/** As asprintf, of any length. */
char *ucsd_strf(ucsd_arena_t *arena, const char *format, ...) UCSD_PRINTF(2);
char *ucsd_vstrf(ucsd_arena_t *arena, const char *format, va_list args);

/** "64 KiB", "1.5 GiB" */
char *ucsd_size_text(uint64_t bytes, ucsd_arena_t *arena);

/** A copy of @a text, or NULL for NULL. */
char *ucsd_keep(ucsd_arena_t *arena, const char *text);

/** @a items, or a larger copy if it has no room for one more after @a count. */
void *ucsd_grow(ucsd_arena_t *arena, void *items, size_t count, size_t item_size);

#endif
