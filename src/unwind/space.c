#include "unwind/space.h"

#include "base/sys.h"
#include "unwind/site.h"

#include <string.h>

void ucsd_space_init(ucsd_space_t *space, const ucsd_space_ops_t *ops)
{
    *space = (ucsd_space_t){.ops = ops};

    /* This also gives the arena its first block, which a crash with no memory left relies on. */
    space->sites = ucsd_site_cache_create(&space->arena);
}

void ucsd_space_release(ucsd_space_t *space)
{
    ucsd_arena_release(&space->arena);
}

UCSD_EXPORT ucs_status_t ucsd_space_read(ucsd_space_t *space, uint64_t address, void *buffer,
                                         size_t size)
{
    UCSD_KEEP_ERRNO();

    return ucsd_space_get(space, address, buffer, size) ? UCS_OK : UCS_ERR_INVALID_ADDR;
}

size_t ucsd_window_peek(ucsd_window_t *window, uint64_t address, size_t wanted,
                        const uint8_t **bytes_p)
{
    if (!ucsd_range_holds(window->held, address) || window->held.end - address < wanted) {
        size_t size = sizeof(window->bytes);

        if (!ucsd_space_get(window->space, address, window->bytes, size)) {
            size = ucsd_page_size() - address % ucsd_page_size();
            if (size >= sizeof(window->bytes) ||
                !ucsd_space_get(window->space, address, window->bytes, size)) {
                size = 0;
            }
        }
        window->held = (ucsd_range_t){address, address + size};
    }
    *bytes_p = window->bytes + (address - window->held.start);
    return UCSD_MIN(wanted, window->held.end - address);
}

bool ucsd_window_get(ucsd_window_t *window, uint64_t address, void *buffer, size_t size)
{
    const uint8_t *bytes;

    if (ucsd_window_peek(window, address, size, &bytes) < size) {
        return false;
    }
    memcpy(buffer, bytes, size);
    return true;
}
