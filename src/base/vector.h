/* A growing array that does not use the heap, with a sort and a search that do not either. */
#ifndef UCSD_BASE_VECTOR_H
#define UCSD_BASE_VECTOR_H

#include "base/compiler.h"

typedef struct {
    void *items;
    size_t item_size;
    size_t count;
    size_t bytes;
    bool is_incomplete; /* a push has failed; lets a long fill be checked once, at its end */
} ucsd_vector_t;

#define UCSD_VECTOR_OF(type) ((ucsd_vector_t){.item_size = sizeof(type)})

/** A vector that is released when it leaves its scope. */
#define UCSD_SCOPED_VECTOR(name, type)                                                             \
    UCSD_AUTO(ucsd_vector_release) ucsd_vector_t name = UCSD_VECTOR_OF(type)

/** Append a copy of @a item. Earlier items may move. Returns the copy, or NULL without memory. */
void *ucsd_vector_push(ucsd_vector_t *vector, const void *item);

void ucsd_vector_release(ucsd_vector_t *vector);

static inline void *ucsd_vector_at(const ucsd_vector_t *vector, size_t index)
{
    return (char *)vector->items + index * vector->item_size;
}

void ucsd_vector_sort(ucsd_vector_t *vector, int (*compare)(const void *, const void *));

/** Orders items by their first member, a uint64_t, as ucsd_search() needs them. */
int ucsd_compare_keys(const void *left, const void *right);

/** Among sorted items that begin with a uint64_t, the last one not above @a key, or NULL. */
void *ucsd_search(const void *items, size_t count, size_t item_size, uint64_t key);

static inline void *ucsd_vector_search(const ucsd_vector_t *vector, uint64_t key)
{
    return ucsd_search(vector->items, vector->count, vector->item_size, key);
}

#endif
