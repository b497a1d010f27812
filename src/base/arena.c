#include "base/arena.h"

#include "base/sys.h"

#include <string.h>

#define BLOCK_SIZE ((size_t)1 << 20)
#define ALIGNMENT  ((size_t)16)

typedef struct ucsd_arena_block {
    struct ucsd_arena_block *older;
    size_t size;
    size_t used; /* counts refused requests too, so it may pass size */
} __attribute__((aligned(ALIGNMENT))) block_t;

void *ucsd_arena_alloc(ucsd_arena_t *arena, size_t size)
{
    if (size > SIZE_MAX / 2) {
        return NULL;
    }
    size = (size + ALIGNMENT - 1) & ~(ALIGNMENT - 1);

    block_t *block = UCSD_LOAD(arena->newest);
    if (block != NULL && UCSD_LOAD(block->used) + size <= block->size) {
        size_t offset = __atomic_fetch_add(&block->used, size, __ATOMIC_RELAXED);
        if (offset + size <= block->size) {
            return (char *)block + offset;
        }
    }

    size_t total = BLOCK_SIZE + size;
    block = ucsd_pages_alloc(total);
    if (block == NULL) {
        return NULL;
    }
    *block = (block_t){UCSD_LOAD(arena->newest), total, sizeof(*block) + size};
    while (!UCSD_SWAP_IF(arena->newest, block->older, block)) {
    }
    return block + 1;
}

void ucsd_arena_reset(ucsd_arena_t *arena)
{
    block_t *block = arena->newest;

    if (block == NULL || block->older != NULL || block->used > block->size) {
        ucsd_arena_release(arena);
        return;
    }
    memset(block + 1, 0, block->used - sizeof(*block));
    block->used = sizeof(*block);
}

void ucsd_arena_release(ucsd_arena_t *arena)
{
    while (arena->newest != NULL) {
        block_t *block = arena->newest;
        arena->newest = block->older;
        ucsd_pages_free(block, block->size);
    }
}
