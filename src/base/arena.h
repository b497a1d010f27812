/* Memory that is handed out without a lock or the heap, and released all at once. */
#ifndef UCSD_BASE_ARENA_H
#define UCSD_BASE_ARENA_H

#include "base/compiler.h"

/** All zeros is an empty arena. */
typedef struct {
    struct ucsd_arena_block *newest;
} ucsd_arena_t;

/** Zeroed, aligned memory, or NULL. Safe from several threads and in a signal handler. */
void *ucsd_arena_alloc(ucsd_arena_t *arena, size_t size);
void *ucsd_arena_copy(ucsd_arena_t *arena, const void *data, size_t size);
char *ucsd_arena_strdup(ucsd_arena_t *arena, const char *text);

/** As releasing it, but cheaper for one that is filled again and again. */
void ucsd_arena_reset(ucsd_arena_t *arena);
void ucsd_arena_release(ucsd_arena_t *arena);

#endif
