/* The public address lookups, and their cache. */
#include "debug/names.h"

#include <ucs-debug/debug.h>

#include <pthread.h>

/* The key has the module's id, so another library at the same address is never taken for it. */
typedef struct entry {
    struct entry *next;
    uint32_t module_id;
    uint64_t address;
    const char *symbol;   /* of the function that was compiled there */
    const char *function; /* perhaps one that was inlined into that */
    const char *file;
    unsigned line;
} entry_t;

static entry_t *buckets[1021];
static ucsd_arena_t arena;

/* Lookups add to the cache without waiting for each other; only emptying it excludes them. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

static const entry_t unknown = {
    .symbol = UCSD_UNKNOWN_NAME, .function = UCSD_UNKNOWN_NAME, .file = UCSD_UNKNOWN_NAME};

static entry_t *resolve(uint32_t module_id, uint64_t address)
{
    UCSD_AUTO(ucsd_naming_cleanup)
    ucsd_naming_t *naming = ucsd_naming_create(UCSD_TASK_NAME_ADDRESS);
    if (naming == NULL) {
        return NULL;
    }
    ucsd_stack_of_own_address(&naming->request.stack, address);

    const ucsd_named_frame_t *inner = ucsd_naming_resolve(naming);
    const ucsd_named_frame_t *outer = inner;
    if (inner->size == 0) {
        return NULL;
    }
    while (ucsd_named_next(outer)->size != 0) {
        outer = ucsd_named_next(outer);
    }

    entry_t entry = {.module_id = module_id,
                     .address = address,
                     .symbol = ucsd_arena_strdup(&arena, ucsd_named_function(outer)),
                     .function = ucsd_arena_strdup(&arena, ucsd_named_function(inner)),
                     .file = ucsd_arena_strdup(&arena, ucsd_named_file(inner)),
                     .line = inner->line};
    return entry.symbol != NULL && entry.function != NULL && entry.file != NULL
               ? ucsd_arena_copy(&arena, &entry, sizeof(entry))
               : NULL;
}

static entry_t *find_cached(entry_t *entry, uint32_t module_id, uint64_t address)
{
    while (entry != NULL && (entry->module_id != module_id || entry->address != address)) {
        entry = entry->next;
    }
    return entry;
}

/* The caller holds the lock for reading. @a module gets an id of 0 outside every module. */
static const entry_t *find(uint64_t address, ucsd_module_info_t *module)
{
    UCSD_KEEP_ERRNO();
    entry_t **bucket = &buckets[address % UCSD_COUNT(buckets)];

    *module = (ucsd_module_info_t){.path = UCSD_UNKNOWN_NAME};
    if (!ucsd_state.can_unwind || ucsd_module_find(ucsd_space_self(), address, module) != UCS_OK) {
        return &unknown;
    }

    entry_t *entry = find_cached(UCSD_LOAD(*bucket), module->id, address);
    if (entry != NULL || (entry = resolve(module->id, address)) == NULL) {
        return entry != NULL ? entry : &unknown;
    }

    entry->next = UCSD_LOAD(*bucket);
    do {
        const entry_t *rival = find_cached(entry->next, module->id, address);
        if (rival != NULL) {
            return rival;
        }
    } while (!UCSD_SWAP_IF(*bucket, entry->next, entry));
    return entry;
}

UCSD_EXPORT ucs_status_t ucs_debug_lookup_address(void *address, ucs_debug_address_info_t *info)
{
    ucsd_module_info_t module;

    if (info == NULL) {
        return UCS_ERR_INVALID_PARAM;
    }

    pthread_rwlock_rdlock(&lock);
    const entry_t *entry = find((uint64_t)address, &module);
    ucsd_format(info->function, sizeof(info->function), "%s", entry->function);
    ucsd_format(info->source_file, sizeof(info->source_file), "%s", entry->file);
    info->line_number = entry->line;
    pthread_rwlock_unlock(&lock);

    ucsd_format(info->file.path, sizeof(info->file.path), "%s", module.path);
    info->file.base = module.bias;
    return module.id != 0 ? UCS_OK : UCS_ERR_NO_ELEM;
}

UCSD_EXPORT const char *ucs_debug_get_symbol_name(void *address)
{
    ucsd_module_info_t module;

    pthread_rwlock_rdlock(&lock);
    const char *name = find((uint64_t)address, &module)->symbol;
    pthread_rwlock_unlock(&lock);
    return name;
}

void ucsd_lookup_forget(void)
{
    /* While a lookup is under way, or was when we were forked, the cache simply stays. */
    if (pthread_rwlock_trywrlock(&lock) == 0) {
        memset(buckets, 0, sizeof(buckets));
        ucsd_arena_release(&arena);
        pthread_rwlock_unlock(&lock);
    }
}
