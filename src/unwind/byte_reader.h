/* Reading DWARF's numbers one after the other from an address space. */
#ifndef UCSD_UNWIND_BYTE_READER_H
#define UCSD_UNWIND_BYTE_READER_H

#include "unwind/space.h"

/** What cannot be read counts as 0, so a caller need check has_failed only once, at the end. */
typedef struct {
    ucsd_window_t window;
    uint64_t at;
    bool has_failed;
} ucsd_byte_reader_t;

static inline void ucsd_byte_reader_init(ucsd_byte_reader_t *reader, ucsd_space_t *space)
{
    ucsd_window_init(&reader->window, space);
    reader->at = 0;
    reader->has_failed = false;
}

/** An unsigned number of @a size bytes, the lowest first. */
static inline uint64_t ucsd_take(ucsd_byte_reader_t *reader, size_t size)
{
    uint64_t value = 0;

    reader->has_failed |= !ucsd_window_get(&reader->window, reader->at, &value, size);
    reader->at += size;
    return value;
}

static inline uint64_t ucsd_take_leb128(ucsd_byte_reader_t *reader, bool is_signed)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = ucsd_take(reader, 1);

        value |= (byte & 0x7f) << shift;
        if ((byte & 0x80) == 0) {
            return is_signed && (byte & 0x40) != 0 ? value | ~UINT64_C(0x7f) << shift : value;
        }
    }
    reader->has_failed = true;
    return 0;
}

static inline uint64_t ucsd_take_uleb128(ucsd_byte_reader_t *reader)
{
    return ucsd_take_leb128(reader, false);
}

static inline int64_t ucsd_take_sleb128(ucsd_byte_reader_t *reader)
{
    return (int64_t)ucsd_take_leb128(reader, true);
}

#endif
