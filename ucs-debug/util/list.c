#include "util/list.h"

#include <stdlib.h>
#include <string.h>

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
