/* What is known about one instruction address, cached so that a warm step only applies it. */
#ifndef UCSD_UNWIND_SITE_H
#define UCSD_UNWIND_SITE_H

#include "unwind/module.h"
#include "unwind/recipe.h"

typedef enum {
    UCSD_SITE_NOT_CODE,
    UCSD_SITE_INTERRUPTED,
    UCSD_SITE_AFTER_CALL,
    UCSD_SITE_PLANTED, /* a return address that no call pushed: by the kernel, or makecontext() */
    UCSD_SITE_STRAY    /* code, but nothing returns there */
} ucsd_site_kind_t;

typedef struct {
    ucsd_module_t *module; /* or NULL */
    ucsd_recipe_t recipe;
    uint32_t kind;
} ucsd_site_t;

struct ucsd_cached_site *ucsd_site_cache_create(ucsd_arena_t *arena);

/**
 * @param [in] is_return  Whether @a ip was read as a return address.
 * @param [in] loaded     A module known to be loaded, which saves checking it again. May be NULL.
 */
void ucsd_site_find(ucsd_space_t *space, uint64_t ip, bool is_return, const ucsd_module_t *loaded,
                    ucsd_site_t *site);

#endif
