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

/** How a walk came to an address. */
typedef enum {
    UCSD_ARRIVAL_INTERRUPT,
    UCSD_ARRIVAL_RETURN,
    UCSD_ARRIVAL_OWN_RETURN /* the calling thread itself will return there, so it stays loaded */
} ucsd_arrival_t;

struct ucsd_cached_site *ucsd_site_cache_create(ucsd_arena_t *arena);

/** @a loaded is NULL or a module known to be loaded, which saves checking it again. */
void ucsd_site_find(ucsd_space_t *space, uint64_t ip, ucsd_arrival_t arrival,
                    const ucsd_module_t *loaded, ucsd_site_t *site);

#endif
