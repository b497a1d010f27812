#include "util/memory.h"

#include "base/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY ((size_t)2)

void *ucsd_checked(void *memory)
{
    if (memory == NULL) {
        ucsd_warn("out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}

char *ucsd_vstrf(ucsd_arena_t *arena, const char *format, va_list args)
{
    va_list again;

    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);

    size_t size = (size_t)UCSD_MAX(length, 0) + 1;
    char *text = UCSD_NEW_ARRAY(arena, char, size);
    vsnprintf(text, size, format, args);
    return text;
}

char *ucsd_strf(ucsd_arena_t *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = ucsd_vstrf(arena, format, args);
    va_end(args);
    return text;
}

char *ucsd_size_text(uint64_t bytes, ucsd_arena_t *arena)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;

    for (; amount >= 1024 && unit + 1 < UCSD_COUNT(units); unit++) {
        amount /= 1024;
    }
    return ucsd_strf(arena, "%.*g %s",
                     amount < 10     ? 2
                     : amount < 1000 ? 3
                                     : 4,
                     amount, units[unit]);
}

char *ucsd_keep(ucsd_arena_t *arena, const char *text)
{
    return text != NULL ? ucsd_checked(ucsd_arena_strdup(arena, text)) : NULL;
}

/* The capacity is the next power of two, so it need not be stored. */
void *ucsd_grow(ucsd_arena_t *arena, void *items, size_t count, size_t item_size)
{
    if (items != NULL && (count < FIRST_CAPACITY || (count & (count - 1)) != 0)) {
        return items;
    }

    size_t capacity = UCSD_MAX(2 * count, FIRST_CAPACITY);
    void *larger = ucsd_checked(ucsd_arena_alloc(arena, capacity * item_size));
    return items != NULL ? memcpy(larger, items, count * item_size) : larger;
}
