/* A hash table from bytes to a pointer, in an arena. All zeros is empty. */
#ifndef UCSD_UTIL_TABLE_H
#define UCSD_UTIL_TABLE_H

#include "util/memory.h"

#include <string.h>

typedef struct {
    struct ucsd_table_entry **buckets;
    size_t capacity;
    size_t count;
} ucsd_table_t;

/** Where the value for @a key is kept. A new key is copied and has NULL. The place never moves. */
void **ucsd_table_slot(ucsd_table_t *table, ucsd_arena_t *arena, const void *key, size_t size);

/** The value for @a key, or NULL. */
void *ucsd_table_find(const ucsd_table_t *table, const void *key, size_t size);

/** For a table that serves as a set. Returns whether @a key is new in it. */
static inline bool ucsd_table_add(ucsd_table_t *table, ucsd_arena_t *arena, const void *key,
                                  size_t size)
{
    void **slot = ucsd_table_slot(table, arena, key, size);
    bool is_new = *slot == NULL;

    *slot = table;
    return is_new;
}

static inline void **ucsd_table_named_slot(ucsd_table_t *table, ucsd_arena_t *arena,
                                           const char *name)
{
    return ucsd_table_slot(table, arena, name, strlen(name));
}

static inline void *ucsd_table_find_named(const ucsd_table_t *table, const char *name)
{
    return ucsd_table_find(table, name, strlen(name));
}

#endif
