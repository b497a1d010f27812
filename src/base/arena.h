/* Memory that is handed out without a lock or the heap, and released all at once. */
#ifndef UCSD_BASE_ARENA_H
#define UCSD_BASE_ARENA_H

#include "base/compiler.h"

#include <string.h>

/** All zeros is an empty arena. */
typedef struct {
    struct ucsd_arena_block *newest;
} ucsd_arena_t;

/** Zeroed, aligned memory, or NULL. Safe from several threads and in a signal handler. */
void *ucsd_arena_alloc(ucsd_arena_t *arena, size_t size);

static inline void *ucsd_arena_copy(ucsd_arena_t *arena, const void *data, size_t size)
{
    void *copy = ucsd_arena_alloc(arena, size);

    return copy != NULL && size > 0 ? memcpy(copy, data, size) : copy;
}

static inline char *ucsd_arena_strdup(ucsd_arena_t *arena, const char *text)
{
    return text != NULL ? (char *)ucsd_arena_copy(arena, text, strlen(text) + 1) : NULL;
}

/** As releasing it, but cheaper for one that is filled again and again. */
void ucsd_arena_reset(ucsd_arena_t *arena);
void ucsd_arena_release(ucsd_arena_t *arena);

#endif
