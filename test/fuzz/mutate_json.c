/* Changing bytes nearly always spoils JSON, so for records we mostly change values. */
#include "targets.h"

#include <jansson.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t size_max);

/* A member of an object or an element of an array. */
typedef struct {
    json_t *parent, *value;
    const char *key;
    size_t index;
} place_t;

static void list_places(json_t *parent, ucsd_vector_t *places)
{
    place_t place = {.parent = parent};

    json_object_foreach (parent, place.key, place.value) {
        ucsd_vector_push(places, &place);
        list_places(place.value, places);
    }
    json_array_foreach(parent, place.index, place.value)
    {
        ucsd_vector_push(places, &place);
        list_places(place.value, places);
    }
}

static json_t *mutate_value(const json_t *value, unsigned *seed)
{
    static const json_int_t edges[] = {-2, -1, 0, 1, 2, 5, 6, 64, 4095, INT32_MAX, INT64_MAX};
    char text[256] = "";

    if (!json_is_string(value)) {
        return json_is_boolean(value) ? json_boolean(json_is_false(value))
                                      : json_integer(edges[rand_r(seed) % UCSD_COUNT(edges)]);
    }
    ucsd_format(text, sizeof(text), "%s", json_string_value(value));
    return json_stringn(
        text, LLVMFuzzerMutate((uint8_t *)text, UCSD_MAX(strlen(text), 1U), sizeof(text)));
}

/* Without a new value, the place is removed. */
static void mutate_tree(json_t *tree, unsigned *seed)
{
    UCSD_SCOPED_VECTOR(places, place_t);

    list_places(tree, &places);
    if (places.count == 0) {
        return;
    }

    const place_t *place = ucsd_vector_at(&places, rand_r(seed) % places.count);
    const place_t *other = ucsd_vector_at(&places, rand_r(seed) % places.count);
    int way = rand_r(seed) % 5;
    json_t *value = way == 0 ? NULL
                    : way == 1
                        ? json_deep_copy(json_is_array(place->parent) ? place->value : other->value)
                        : mutate_value(place->value, seed);

    if (json_is_array(place->parent)) {
        value != NULL ? json_array_append_new(place->parent, value)
                      : json_array_remove(place->parent, place->index);
    } else {
        value != NULL ? json_object_set_new(place->parent, place->key, value)
                      : json_object_del(place->parent, place->key);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed)
{
    json_t *tree = seed % 8 != 0 && size > 0 && data[0] == '{'
                       ? json_loadb((const char *)data, size, 0, NULL)
                       : NULL;
    size_t new_size = 0;

    if (tree != NULL) {
        mutate_tree(tree, &seed);
        new_size = json_dumpb(tree, (char *)data, size_max, JSON_COMPACT);
        json_decref(tree);
    }
    return new_size > 0 ? UCSD_MIN(new_size, size_max) : LLVMFuzzerMutate(data, size, size_max);
}
