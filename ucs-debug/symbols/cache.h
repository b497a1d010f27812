/*
 * The answers for one binary, shared between a user's processes on a node. Whatever is wrong with
 * the cache, it only fails to have an answer.
 */
#ifndef UCSD_SYMBOLS_CACHE_H
#define UCSD_SYMBOLS_CACHE_H

#include "config/config.h"
#include "symbols/lookup.h"

#define UCSD_CACHE_FILE_SIZE_MAX ((size_t)1 << 20)

typedef struct ucsd_cache ucsd_cache_t;

/**
 * @param [in] stamp  Changes with anything else that the answers depend on.
 * @return NULL if there is no cache that can be used.
 */
ucsd_cache_t *ucsd_cache_open(const ucsd_config_t *config, const char *build_id, uint64_t stamp);
void ucsd_cache_close(ucsd_cache_t *cache);

/** The text in @a result lives until the next ucsd_cache_claim(). */
bool ucsd_cache_find(const ucsd_cache_t *cache, uint64_t address, ucsd_lookup_t *result);
bool ucsd_cache_has(const ucsd_cache_t *cache, const uint64_t *addresses, size_t count);

/**
 * Wait until another process has added all of @a addresses, or until it is our turn to. A process
 * waits for a few seconds in all. End the turn with ucsd_cache_yield(), before any other claim.
 */
void ucsd_cache_claim(ucsd_cache_t *cache, const uint64_t *addresses, size_t count);
void ucsd_cache_yield(ucsd_cache_t *cache);

void ucsd_cache_add(ucsd_cache_t *cache, uint64_t address, const ucsd_lookup_t *answer);

#endif
