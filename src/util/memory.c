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

char *ucsd_strf(ucsd_arena_t *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);

    size_t size = (size_t)UCSD_MAX(length, 0) + 1;
    char *text = UCSD_NEW_ARRAY(arena, char, size);
    va_start(args, format);
    vsnprintf(text, size, format, args);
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

void ucsd_list_add(ucsd_list_t *list, ucsd_arena_t *arena, const void *item)
{
    list->items = ucsd_grow(arena, list->items, list->count + 1, sizeof(void *));
    list->items[list->count++] = (void *)item;
    list->items[list->count] = NULL;
}

void ucsd_list_add_all(ucsd_list_t *list, ucsd_arena_t *arena, const char *const *items)
{
    for (; items != NULL && *items != NULL; items++) {
        ucsd_list_add(list, arena, *items);
    }
}

static int compare_pointed(const void *left, const void *right, void *compare)
{
    return ((int (*)(const void *, const void *))compare)(*(void *const *)left,
                                                          *(void *const *)right);
}

void ucsd_list_sort(ucsd_list_t *list, int (*compare)(const void *, const void *))
{
    if (list->count > 1) {
        qsort_r(list->items, list->count, sizeof(void *), compare_pointed, (void *)compare);
    }
}

bool ucsd_list_has(const ucsd_list_t *list, const char *text)
{
    UCSD_FOR_EACH (const char, item, list) {
        if (strcmp(item, text) == 0) {
            return true;
        }
    }
    return false;
}

char *ucsd_list_join(const ucsd_list_t *list, ucsd_arena_t *arena, const char *separator)
{
    size_t size = 1;

    UCSD_FOR_EACH (const char, item, list) {
        size += strlen(item) + strlen(separator);
    }

    char *joined = UCSD_NEW_ARRAY(arena, char, size);
    char *end = joined;
    UCSD_FOR_EACH (const char, item, list) {
        end = stpcpy(stpcpy(end, item_index > 0 ? separator : ""), item);
    }
    return joined;
}

ucsd_list_t ucsd_list_split(const char *text, ucsd_arena_t *arena, const char *separators)
{
    ucsd_list_t list = {0};
    char *rest = NULL;

    for (const char *word = strtok_r(ucsd_keep(arena, text ?: ""), separators, &rest); word != NULL;
         word = strtok_r(NULL, separators, &rest)) {
        ucsd_list_add(&list, arena, word);
    }
    return list;
}
