/*
 * The file is a log of entries, each with its own checksum, so readers need no lock and a torn
 * write loses only itself. The lock merely lets one process parse DWARF while the others wait.
 */
#include "symbols/cache.h"

#include "base/text.h"
#include "symbols/cache_dir.h"
#include "util/child.h"
#include "util/table.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <zlib.h>

#define PATIENCE       (5 * UCSD_SECOND)
#define PAUSE_MAX      ((ucsd_time_t)50)
#define ENTRY_SIZE_MAX 65536

/* For each location there follow its line as a uint32_t, its function and its file. */
typedef struct __attribute__((packed)) {
    uint32_t checksum; /* of the stamp, then of the rest */
    uint32_t size;
    uint64_t address;
    uint8_t count;
    uint8_t is_entry_point;
} entry_t;

struct ucsd_cache {
    int fd;
    uint64_t stamp;
    ucsd_time_t patience;
    size_t read_size;  /* of the file, when it was last read */
    size_t sound_size; /* up to its first bad entry */
    bool is_locked;
    bool is_full;
    ucsd_table_t entries; /* by address */
    ucsd_arena_t arena;
};

static uint32_t checksum_of(const ucsd_cache_t *cache, const entry_t *entry)
{
    return (uint32_t)crc32(crc32(0, (const Bytef *)&cache->stamp, sizeof(cache->stamp)),
                           (const Bytef *)entry + sizeof(entry->checksum),
                           entry->size - sizeof(entry->checksum));
}

static bool take_text(const char **at_p, const char *end, const char **text_p)
{
    const char *last = *at_p < end ? memchr(*at_p, '\0', (size_t)(end - *at_p)) : NULL;

    if (last == NULL) {
        return false;
    }
    *text_p = last != *at_p ? *at_p : NULL;
    *at_p = last + 1;
    return true;
}

static bool decode(const entry_t *entry, ucsd_lookup_t *result)
{
    const char *at = (const char *)(entry + 1);
    const char *end = (const char *)entry + entry->size;

    result->count = entry->count;
    result->is_entry_point = entry->is_entry_point != 0;
    result->may_improve = false;
    for (size_t i = 0; i < result->count; i++) {
        if (i == UCSD_INLINES_MAX || (size_t)(end - at) < sizeof(uint32_t)) {
            return false;
        }
        memcpy(&result->locations[i].line, at, sizeof(uint32_t));
        at += sizeof(uint32_t);
        if (!take_text(&at, end, &result->locations[i].function) ||
            !take_text(&at, end, &result->locations[i].file)) {
            return false;
        }
    }
    return result->count > 0;
}

static bool encode(const ucsd_cache_t *cache, uint64_t address, const ucsd_lookup_t *answer,
                   char buffer[ENTRY_SIZE_MAX])
{
    entry_t *entry = (entry_t *)buffer;
    char *at = buffer + sizeof(*entry);

    for (size_t i = 0; i < answer->count; i++) {
        const char *function = answer->locations[i].function ?: "";
        const char *file = answer->locations[i].file ?: "";

        if ((size_t)(at - buffer) + sizeof(uint32_t) + strlen(function) + strlen(file) + 2 >
            ENTRY_SIZE_MAX) {
            return false;
        }
        at = mempcpy(at, &answer->locations[i].line, sizeof(uint32_t));
        at = stpcpy(stpcpy(at, function) + 1, file) + 1;
    }
    *entry = (entry_t){0, (uint32_t)(at - buffer), address, (uint8_t)answer->count,
                       answer->is_entry_point};
    entry->checksum = checksum_of(cache, entry);
    return true;
}

static void remember(ucsd_cache_t *cache, entry_t *entry)
{
    uint64_t address = entry->address;

    *ucsd_table_slot(&cache->entries, &cache->arena, &address, sizeof(address)) = entry;
}

static size_t file_size(const ucsd_cache_t *cache)
{
    struct stat status;

    return fstat(cache->fd, &status) == 0 ? (size_t)status.st_size : 0;
}

/* Read, not mapped, since another process may cut it short. */
static void refresh(ucsd_cache_t *cache)
{
    size_t size = file_size(cache);

    if (size == cache->read_size) {
        return;
    }
    ucsd_arena_release(&cache->arena);
    cache->entries = (ucsd_table_t){0};
    cache->read_size = size;
    cache->sound_size = 0;

    char *bytes = size <= UCSD_CACHE_FILE_SIZE_MAX ? ucsd_arena_alloc(&cache->arena, size) : NULL;
    for (size_t left = bytes != NULL && ucsd_read_at(cache->fd, 0, bytes, size) ? size : 0;
         left >= sizeof(entry_t); left = size - cache->sound_size) {
        entry_t *entry = (entry_t *)(bytes + cache->sound_size);

        if (entry->size < sizeof(*entry) || entry->size > left ||
            entry->checksum != checksum_of(cache, entry)) {
            return;
        }
        remember(cache, entry);
        cache->sound_size += entry->size;
    }
}

ucsd_cache_t *ucsd_cache_open(const ucsd_config_t *config, const char *build_id, uint64_t stamp)
{
    char path[UCSD_SETTING_SIZE];
    char key[NAME_MAX];
    const char *problem;

    UCSD_AUTO(ucsd_fd_cleanup)
    int directory = ucsd_cache_dir_path(config, path) ? ucsd_cache_dir_open(path, &problem) : -1;
    snprintf(key, sizeof(key), "%.*s-%016lx", (int)strspn(build_id, "0123456789abcdef"), build_id,
             stamp);

    int fd = directory >= 0 ? ucsd_cache_dir_open_file(directory, key + (key[0] == '-')) : -1;
    if (fd < 0) {
        return NULL;
    }

    ucsd_cache_t *cache = ucsd_checked(malloc(sizeof(*cache)));
    *cache = (ucsd_cache_t){
        .fd = fd, .stamp = stamp, .patience = UCSD_MIN(PATIENCE, config->report_timeout / 4)};
    refresh(cache);
    return cache;
}

void ucsd_cache_close(ucsd_cache_t *cache)
{
    if (cache != NULL) {
        close(cache->fd);
        ucsd_arena_release(&cache->arena);
        free(cache);
    }
}

bool ucsd_cache_find(const ucsd_cache_t *cache, uint64_t address, ucsd_lookup_t *result)
{
    const entry_t *entry = ucsd_table_find(&cache->entries, &address, sizeof(address));

    return entry != NULL && decode(entry, result);
}

bool ucsd_cache_has(const ucsd_cache_t *cache, const uint64_t *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (ucsd_table_find(&cache->entries, &addresses[i], sizeof(*addresses)) == NULL) {
            return false;
        }
    }
    return true;
}

/* Nothing after a bad entry can be reached, and a full file would never learn what is asked now. */
static void make_room(ucsd_cache_t *cache)
{
    size_t kept = cache->sound_size <= UCSD_CACHE_FILE_SIZE_MAX / 4 * 3 ? cache->sound_size : 0;

    if (kept != cache->read_size) {
        cache->is_full = ftruncate(cache->fd, (off_t)kept) != 0;
        refresh(cache);
    }
}

void ucsd_cache_claim(ucsd_cache_t *cache, const uint64_t *addresses, size_t count)
{
    static ucsd_time_t waited; /* for all binaries together */

    for (;;) {
        ucsd_time_t start = ucsd_now();

        cache->is_locked = flock(cache->fd, LOCK_EX | LOCK_NB) == 0;

        bool is_busy = !cache->is_locked && errno == EWOULDBLOCK;
        refresh(cache);
        if (ucsd_cache_has(cache, addresses, count)) {
            return;
        }
        if (!is_busy || waited >= cache->patience) {
            break;
        }
        ucsd_pause(UCSD_MIN(1 + waited / 8, PAUSE_MAX));
        waited += ucsd_now() - start;
    }
    if (cache->is_locked) {
        make_room(cache);
    }
}

void ucsd_cache_yield(ucsd_cache_t *cache)
{
    if (cache->is_locked) {
        flock(cache->fd, LOCK_UN);
        cache->is_locked = false;
    }
}

void ucsd_cache_add(ucsd_cache_t *cache, uint64_t address, const ucsd_lookup_t *answer)
{
    static char buffer[ENTRY_SIZE_MAX];
    const entry_t *entry = (const entry_t *)buffer;
    struct rlimit limit;

    if (cache->is_full || answer->may_improve || !encode(cache, address, answer, buffer)) {
        return;
    }

    /* Writing past the user's limit would end the process. */
    cache->is_full = getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
                     limit.rlim_cur < 2 * UCSD_CACHE_FILE_SIZE_MAX ||
                     file_size(cache) + entry->size > UCSD_CACHE_FILE_SIZE_MAX ||
                     write(cache->fd, entry, entry->size) != (ssize_t)entry->size;
    remember(cache, ucsd_checked(ucsd_arena_copy(&cache->arena, entry, entry->size)));
}
