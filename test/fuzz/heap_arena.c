/* Stands in for base/arena.c, inside whose blocks AddressSanitizer would see no overrun. */
#include "base/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

typedef struct ucsd_arena_block {
    struct ucsd_arena_block *older;
    uint64_t gap;
} block_t;

void *ucsd_arena_alloc(ucsd_arena_t *arena, size_t size)
{
    block_t *block = size <= SIZE_MAX / 2 ? calloc(1, sizeof(*block) + size) : NULL;

    if (block == NULL) {
        return NULL;
    }
    block->older = arena->newest;
    arena->newest = block;
    ASAN_POISON_MEMORY_REGION(&block->gap, sizeof(block->gap));
    return block + 1;
}

void ucsd_arena_reset(ucsd_arena_t *arena)
{
    ucsd_arena_release(arena);
}

void ucsd_arena_release(ucsd_arena_t *arena)
{
    while (arena->newest != NULL) {
        block_t *block = arena->newest;

        arena->newest = block->older;
        free(block);
    }
}
