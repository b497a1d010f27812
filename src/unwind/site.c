#include "unwind/site.h"

#include "unwind/eh_frame.h"
#include "unwind/plan.h"

#define SET_BITS 11

/* With one way, two addresses of the same stack could evict each other in every walk. */
#define WAYS 4

/* A sequence lock that nobody waits for: a reader that meets a writer has a miss. */
typedef struct ucsd_cached_site {
    uint64_t sequence; /* odd during a write */
    uint64_t key;
    ucsd_site_t site;
} cached_site_t;

cached_site_t *ucsd_site_cache_create(ucsd_arena_t *arena)
{
    return ucsd_arena_alloc(arena, WAYS * sizeof(cached_site_t) << SET_BITS);
}

static bool cache_get(const cached_site_t *slot, uint64_t key, ucsd_site_t *site)
{
    uint64_t sequence = UCSD_LOAD(slot->sequence);

    if (sequence % 2 != 0 || slot->key != key) {
        return false;
    }
    *site = slot->site;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return UCSD_LOAD(slot->sequence) == sequence && site->module != NULL;
}

/* A stale entry for the same key, else the way that was written least often: so each in turn. */
static cached_site_t *choose_slot(cached_site_t *set, uint64_t key)
{
    cached_site_t *chosen = set;

    for (cached_site_t *slot = set; slot < set + WAYS; slot++) {
        if (slot->key == key) {
            return slot;
        }
        chosen = UCSD_LOAD(slot->sequence) < UCSD_LOAD(chosen->sequence) ? slot : chosen;
    }
    return chosen;
}

static void cache_put(cached_site_t *slot, uint64_t key, const ucsd_site_t *site)
{
    uint64_t sequence = UCSD_LOAD(slot->sequence);

    if (sequence % 2 == 0 && UCSD_SWAP_IF(slot->sequence, sequence, sequence + 1)) {
        __atomic_thread_fence(__ATOMIC_RELEASE); /* a reader must see the odd number first */
        slot->key = key;
        slot->site = *site;
        UCSD_STORE(slot->sequence, sequence + 2);
    }
}

static UCSD_NOINLINE bool is_generated_code(ucsd_space_t *space, uint64_t address)
{
    ucsd_mapping_t mapping;

    return space->ops->find_mapping(space, address, &mapping) == UCS_OK && mapping.is_executable;
}

static ucsd_site_kind_t classify_return(ucsd_space_t *space, ucsd_module_t *module, uint64_t ip)
{
    ucsd_fde_t fde;
    uint64_t target;

    /* JIT compilers push return addresses by hand, and a core file may come without its code. */
    if (module == NULL || ucsd_arch_call_before(space, ip, &target) != UCSD_CALL_NONE ||
        !ucsd_space_get(space, ip - 1, &target, 1)) {
        return UCSD_SITE_AFTER_CALL;
    }
    return ucsd_fde_find(module, ip, &fde) && fde.code.start == ip ? UCSD_SITE_PLANTED
                                                                   : UCSD_SITE_STRAY;
}

static UCSD_NOINLINE void examine(ucsd_space_t *space, uint64_t ip, bool is_return,
                                  ucsd_site_t *site)
{
    UCSD_KEEP_ERRNO();

    /* After a call that never returns, the next address may be another function's. */
    uint64_t inside = ip - is_return;
    ucsd_module_t *module = ucsd_module_at(space, inside);

    *site = (ucsd_site_t){.module = module, .kind = UCSD_SITE_NOT_CODE};
    if (module != NULL ? !ucsd_module_has_code_at(module, inside)
                       : !is_generated_code(space, inside)) {
        return;
    }
    if (ucsd_arch_is_signal_return(space, ip)) {
        site->kind = is_return ? UCSD_SITE_PLANTED : UCSD_SITE_INTERRUPTED;
        site->recipe.kind = UCSD_RECIPE_SIGNAL;
        return;
    }

    site->kind = is_return ? classify_return(space, module, ip) : UCSD_SITE_INTERRUPTED;
    if (site->kind == UCSD_SITE_PLANTED) {
        site->recipe.kind = UCSD_RECIPE_OUTERMOST;
    } else if (site->kind != UCSD_SITE_STRAY && module != NULL &&
               !ucsd_arch_cfi_recipe(module, inside, &site->recipe)) {
        ucsd_plan_recipe(module, inside, &site->recipe);
    }
}

static inline bool is_loaded(const ucsd_module_t *module, ucsd_arrival_t arrival)
{
    return module->is_permanent || ucsd_module_check(module, arrival == UCSD_ARRIVAL_OWN_RETURN);
}

void ucsd_site_find(ucsd_space_t *space, uint64_t ip, ucsd_arrival_t arrival,
                    const ucsd_module_t *loaded, ucsd_site_t *site)
{
    bool is_return = arrival != UCSD_ARRIVAL_INTERRUPT;
    uint64_t key = is_return ? ~ip : ip;
    bool is_cacheable = space->sites != NULL && (int64_t)ip > 0;
    uint64_t index = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SET_BITS);
    cached_site_t *set = is_cacheable ? &space->sites[index * WAYS] : NULL;

    for (size_t way = 0; set != NULL && way < WAYS; way++) {
        if (cache_get(&set[way], key, site) &&
            (site->module == loaded || is_loaded(site->module, arrival))) {
            return;
        }
    }
    examine(space, ip, is_return, site);

    /* What was read while the module was being unloaded must not be kept for its next loading. */
    if (set != NULL && site->module != NULL && is_loaded(site->module, arrival)) {
        cache_put(choose_slot(set, key), key, site);
    }
}
