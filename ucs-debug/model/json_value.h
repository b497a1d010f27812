/* The conventions of our JSON, on top of jansson: hex addresses, and null for what is unknown. */
#ifndef UCSD_MODEL_JSON_VALUE_H
#define UCSD_MODEL_JSON_VALUE_H

#include "util/list.h"
#include "util/rank_set.h"

#include <jansson.h>

/** Null for NULL and "". File names need not be UTF-8, so a stray byte becomes U+FFFD. */
json_t *ucsd_json_text(const char *text);
json_t *ucsd_json_texts(const ucsd_list_t *texts);
json_t *ucsd_json_hex(uint64_t value);
json_t *ucsd_json_nonzero(json_int_t value);
json_t *ucsd_json_ranks(ucsd_rank_set_t *ranks);

/** About how many values parsing @a text would make. An object or an array counts twice. */
size_t ucsd_json_count_values(const char *text, size_t size);

/* These take a member that is absent, or of another type, as unknown: NULL, 0 or @a otherwise. */
const char *ucsd_json_get_text(const json_t *object, const char *key);
uint64_t ucsd_json_get_hex(const json_t *object, const char *key);
int ucsd_json_get_int(const json_t *object, const char *key, int otherwise);
uint64_t ucsd_json_get_count(const json_t *object, const char *key);

/** These copy into @a arena. Ranks that are not all below @a limit give an empty set. */
const char *ucsd_json_keep_text(const json_t *object, const char *key, ucsd_arena_t *arena);
ucsd_list_t ucsd_json_get_texts(const json_t *object, const char *key, ucsd_arena_t *arena);
ucsd_rank_set_t ucsd_json_get_ranks(const json_t *object, const char *key, int limit,
                                    ucsd_arena_t *arena);

static inline bool ucsd_json_get_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/** The index in @a names, which ends with NULL, of the member's text; else 0. */
int ucsd_json_get_choice(const json_t *object, const char *key, const char *const *names);

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define UCSD_JSON_FOR_EACH(item, object, key)                                                      \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                   \
        for (json_t *item##_array = json_object_get(object, key), *item;                           \
             (item = json_array_get(item##_array, item##_index)) != NULL; item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

/** As ucsd_json_get_text(), for a member of a record that is an array of characters. */
#define UCSD_JSON_GET_INTO(buffer, object, key)                                                    \
    snprintf(buffer, sizeof(buffer), "%s", ucsd_json_get_text(object, key) ?: "")

#endif
