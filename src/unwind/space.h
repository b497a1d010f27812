/* An address space: this process, another one or a core file. The unwinder never asks which. */
#ifndef UCSD_UNWIND_SPACE_H
#define UCSD_UNWIND_SPACE_H

#include "arch/arch.h"
#include "base/arena.h"

#include <limits.h>

typedef struct {
    ucsd_range_t range;
    uint64_t image_start; /* where the first byte of its file is mapped, or 0 */
    uint64_t file_offset; /* these three are known only for a live process */
    uint64_t inode;
    bool is_inaccessible;
    bool is_executable;
    bool is_deleted;
    char path[PATH_MAX];
} ucsd_mapping_t;

typedef struct {
    /** Copy all @a size bytes or return UCS_ERR_INVALID_ADDR. Never faults. */
    ucs_status_t (*read)(ucsd_space_t *space, uint64_t address, void *buffer, size_t size);

    /** Find the mapping that holds @a address, or return UCS_ERR_NO_ELEM. */
    ucs_status_t (*find_mapping)(ucsd_space_t *space, uint64_t address, ucsd_mapping_t *mapping);

    /** Open a file for which ucsd_module_matches_file() holds, or return -1. */
    int (*open_file)(ucsd_space_t *space, const ucsd_module_t *module);

    /**
     * A number that changes when something else takes the module's place, and is 0 while nothing
     * is there. NULL where modules stay as they are.
     *
     * @param [in] is_in_use  What is there now cannot be unloaded during the call.
     */
    uint64_t (*fingerprint)(ucsd_space_t *space, const ucsd_module_t *module, bool is_in_use);

    /** Whether the module can never be unloaded. Given together with `fingerprint`. */
    bool (*is_permanent)(const ucsd_module_t *module);

    /** The part of the stack at @a sp that may be read with plain loads. May be NULL. */
    ucsd_range_t (*direct_stack)(uint64_t sp);
} ucsd_space_ops_t;

struct ucsd_space {
    const ucsd_space_ops_t *ops;
    ucsd_arena_t arena;     /* holds everything that the space owns */
    ucsd_module_t *modules; /* those seen so far, the newest first; none is ever removed */
    struct ucsd_cached_site *sites;
};

/** Without memory the space still works, but finds no module. */
void ucsd_space_init(ucsd_space_t *space, const ucsd_space_ops_t *ops);
void ucsd_space_release(ucsd_space_t *space);

static inline bool ucsd_space_get(ucsd_space_t *space, uint64_t address, void *buffer, size_t size)
{
    return address + size >= address && space->ops->read(space, address, buffer, size) == UCS_OK;
}

/** A buffer for many small reads that lie close together. */
typedef struct {
    ucsd_space_t *space;
    ucsd_range_t held;
    uint8_t bytes[512];
} ucsd_window_t;

static inline void ucsd_window_init(ucsd_window_t *window, ucsd_space_t *space)
{
    window->space = space;
    window->held = (ucsd_range_t){0, 0};
}

/** Point at up to @a wanted bytes, and return how many of them are readable. */
size_t ucsd_window_peek(ucsd_window_t *window, uint64_t address, size_t wanted,
                        const uint8_t **bytes_p);
bool ucsd_window_get(ucsd_window_t *window, uint64_t address, void *buffer, size_t size);

/** Set up ucsd_space_self(). Not signal-safe; call it once. */
void ucsd_space_self_init(void);

#endif
