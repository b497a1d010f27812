#include "model/json_value.h"

#include "base/text.h"

#include <limits.h>
#include <stdlib.h>

json_t *ucsd_json_text(const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";

    if (text == NULL || text[0] == '\0') {
        return json_null();
    }

    json_t *string = json_string(text);
    if (string != NULL) {
        return string;
    }

    size_t size = strlen(text) * strlen(replacement) + 1;
    ucsd_text_t valid = ucsd_text_init(ucsd_checked(malloc(size)), size);
    for (size_t length; *text != '\0'; text += length ?: 1) {
        length = ucsd_utf8_length(text);
        ucsd_text_add(&valid, "%.*s", (int)(length ?: strlen(replacement)),
                      length ? text : replacement);
    }
    string = json_string(valid.data);
    free(valid.data);
    return string;
}

json_t *ucsd_json_texts(const ucsd_list_t *texts)
{
    json_t *array = json_array();

    UCSD_FOR_EACH (const char, text, texts) {
        json_array_append_new(array, text[0] != '\0' ? ucsd_json_text(text) : json_string(""));
    }
    return array;
}

json_t *ucsd_json_hex(uint64_t value)
{
    return json_sprintf("0x%lx", value);
}

json_t *ucsd_json_nonzero(json_int_t value)
{
    return value != 0 ? json_integer(value) : json_null();
}

json_t *ucsd_json_ranks(ucsd_rank_set_t *ranks)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};

    return json_string_nocheck(ucsd_rank_set_text(ranks, &arena));
}

size_t ucsd_json_count_values(const char *text, size_t size)
{
    bool is_quoted = false;
    size_t count = 0;

    for (size_t i = 0; i < size; i += text[i] == '\\' ? 2 : 1) {
        is_quoted ^= text[i] == '"';
        count += !is_quoted && (text[i] == ',' || text[i] == '{' || text[i] == '[');
    }
    return count;
}

const char *ucsd_json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

const char *ucsd_json_keep_text(const json_t *object, const char *key, ucsd_arena_t *arena)
{
    return ucsd_keep(arena, ucsd_json_get_text(object, key));
}

ucsd_list_t ucsd_json_get_texts(const json_t *object, const char *key, ucsd_arena_t *arena)
{
    ucsd_list_t texts = {0};

    UCSD_JSON_FOR_EACH (item, object, key) {
        ucsd_list_add(&texts, arena, ucsd_keep(arena, json_string_value(item) ?: ""));
    }
    return texts;
}

ucsd_rank_set_t ucsd_json_get_ranks(const json_t *object, const char *key, int limit,
                                    ucsd_arena_t *arena)
{
    ucsd_rank_set_t ranks = {0};

    return ucsd_rank_set_parse(&ranks, arena, ucsd_json_get_text(object, key), limit)
               ? ranks
               : (ucsd_rank_set_t){0};
}

uint64_t ucsd_json_get_hex(const json_t *object, const char *key)
{
    return strtoull(ucsd_json_get_text(object, key) ?: "", NULL, 16);
}

int ucsd_json_get_int(const json_t *object, const char *key, int otherwise)
{
    const json_t *member = json_object_get(object, key);
    json_int_t value = json_integer_value(member);

    return json_is_integer(member) && value >= 0 && value <= INT_MAX ? (int)value : otherwise;
}

uint64_t ucsd_json_get_count(const json_t *object, const char *key)
{
    json_int_t value = json_integer_value(json_object_get(object, key));

    return value > 0 ? (uint64_t)value : 0;
}

int ucsd_json_get_choice(const json_t *object, const char *key, const char *const *names)
{
    const char *text = ucsd_json_get_text(object, key) ?: "";

    for (int i = 0; names[i] != NULL; i++) {
        if (strcmp(names[i], text) == 0) {
            return i;
        }
    }
    return 0;
}
