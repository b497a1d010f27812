#include "model/json_network.h"

static json_t *endpoint_to_json(const ucsd_endpoint_t *endpoint)
{
    if (endpoint == NULL) {
        return json_null();
    }
    return json_pack("{sosososo}", "transport", ucsd_json_text(endpoint->transport), "device",
                     ucsd_json_text(endpoint->device), "local", ucsd_json_text(endpoint->local),
                     "peer", ucsd_json_text(endpoint->peer));
}

static const ucsd_endpoint_t *endpoint_from_json(const json_t *object, ucsd_arena_t *arena)
{
    if (!json_is_object(object)) {
        return NULL;
    }

    ucsd_endpoint_t *endpoint = UCSD_NEW(arena, ucsd_endpoint_t);
    UCSD_JSON_GET_INTO(endpoint->transport, object, "transport");
    UCSD_JSON_GET_INTO(endpoint->device, object, "device");
    UCSD_JSON_GET_INTO(endpoint->local, object, "local");
    UCSD_JSON_GET_INTO(endpoint->peer, object, "peer");
    return endpoint;
}

static json_t *ucx_messages_to_json(const ucsd_record_t *record)
{
    json_t *messages = json_array();

    for (size_t i = 0; i < record->ucx_message_count; i++) {
        const ucsd_ucx_message_t *message = &record->ucx_messages[i];

        json_array_append_new(messages,
                              json_pack("{ssso}", "level", ucsd_ucx_level_names[message->level],
                                        "text", ucsd_json_text(message->text)));
    }
    return messages;
}

static void ucx_messages_from_json(const json_t *array, ucsd_record_t *record)
{
    size_t count = UCSD_MIN(json_array_size(array), (size_t)UCSD_UCX_MESSAGES_MAX);
    ucsd_ucx_message_t *messages = UCSD_NEW_ARRAY(&record->arena, ucsd_ucx_message_t, count);

    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(array, i);

        messages[i].level = ucsd_json_get_choice(item, "level", ucsd_ucx_level_names);
        UCSD_JSON_GET_INTO(messages[i].text, item, "text");
    }
    record->ucx_messages = messages;
    record->ucx_message_count = count;
}

void ucsd_network_to_json(const ucsd_record_t *record, json_t *object)
{
    json_object_set_new(object, "endpoint", endpoint_to_json(record->endpoint));
    json_object_set_new(object, "ucx_messages", ucx_messages_to_json(record));
}

void ucsd_network_from_json(const json_t *object, ucsd_record_t *record)
{
    record->endpoint = endpoint_from_json(json_object_get(object, "endpoint"), &record->arena);
    ucx_messages_from_json(json_object_get(object, "ucx_messages"), record);
}
