#include "util/table.h"

#define FIRST_CAPACITY ((size_t)8)

typedef struct ucsd_table_entry {
    struct ucsd_table_entry *next;
    void *value;
    uint64_t hash;
    size_t size;
    char key[];
} entry_t;

static entry_t **bucket_of(const ucsd_table_t *table, uint64_t hash)
{
    return &table->buckets[(hash ^ hash >> 32) & (table->capacity - 1)];
}

static entry_t *find_entry(const ucsd_table_t *table, uint64_t hash, const void *key, size_t size)
{
    entry_t *entry = table->capacity > 0 ? *bucket_of(table, hash) : NULL;

    while (entry != NULL &&
           (entry->hash != hash || entry->size != size || memcmp(entry->key, key, size) != 0)) {
        entry = entry->next;
    }
    return entry;
}

static void link_entry(ucsd_table_t *table, entry_t *entry)
{
    entry->next = *bucket_of(table, entry->hash);
    *bucket_of(table, entry->hash) = entry;
}

static void enlarge(ucsd_table_t *table, ucsd_arena_t *arena)
{
    ucsd_table_t old = *table;

    table->capacity = UCSD_MAX(4 * old.capacity, FIRST_CAPACITY);
    table->buckets = ucsd_checked(ucsd_arena_alloc(arena, table->capacity * sizeof(void *)));
    for (size_t i = 0; i < old.capacity; i++) {
        for (entry_t *entry = old.buckets[i], *next; entry != NULL; entry = next) {
            next = entry->next;
            link_entry(table, entry);
        }
    }
}

void **ucsd_table_slot(ucsd_table_t *table, ucsd_arena_t *arena, const void *key, size_t size)
{
    uint64_t hash = ucsd_hash(UCSD_HASH_SEED, key, size);
    entry_t *entry = find_entry(table, hash, key, size);

    if (entry == NULL) {
        if (table->count++ == table->capacity) {
            enlarge(table, arena);
        }
        entry = ucsd_checked(ucsd_arena_alloc(arena, sizeof(*entry) + size));
        entry->hash = hash;
        entry->size = size;
        memcpy(entry->key, key, size);
        link_entry(table, entry);
    }
    return &entry->value;
}

void *ucsd_table_find(const ucsd_table_t *table, const void *key, size_t size)
{
    const entry_t *entry = find_entry(table, ucsd_hash(UCSD_HASH_SEED, key, size), key, size);

    return entry != NULL ? entry->value : NULL;
}
