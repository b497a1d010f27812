#include "model/json_network.h"

static const char *const counter_names[] = {UCSD_COUNTER_NAMES};

static json_t *endpoint_to_json(const ucsd_endpoint_t *endpoint)
{
    if (endpoint == NULL) {
        return json_null();
    }
    return json_pack("{sosososo}", "transport", ucsd_json_text(endpoint->transport), "device",
                     ucsd_json_text(endpoint->device), "local", ucsd_json_text(endpoint->local),
                     "peer", ucsd_json_text(endpoint->peer));
}

static ucsd_endpoint_t *endpoint_from_json(const json_t *object, ucsd_arena_t *arena)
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

static json_t *port_to_json(ucsd_port_t *port)
{
    json_t *counts = json_object();

    for (size_t i = 0; i < UCSD_COUNTER_COUNT; i++) {
        if (port->counts[i] != UCSD_NOT_COUNTED) {
            json_object_set_new(counts, counter_names[i],
                                json_integer((json_int_t)port->counts[i]));
        }
    }
    return json_pack("{sosososososo}", "name", ucsd_json_text(port->name), "state",
                     ucsd_json_text(port->state), "physical_state",
                     ucsd_json_text(port->physical_state), "addresses",
                     ucsd_json_texts(&port->addresses), "ranks", ucsd_json_ranks(&port->ranks),
                     "counts", counts);
}

static ucsd_port_t *port_from_json(const json_t *object, int rank_limit, ucsd_arena_t *arena)
{
    if (ucsd_json_get_text(object, "name") == NULL || ucsd_json_get_text(object, "state") == NULL) {
        return NULL;
    }

    const json_t *counts = json_object_get(object, "counts");
    ucsd_port_t *port = UCSD_NEW(arena, ucsd_port_t);
    *port = (ucsd_port_t){.name = ucsd_json_keep_text(object, "name", arena),
                          .state = ucsd_json_keep_text(object, "state", arena),
                          .physical_state = ucsd_json_keep_text(object, "physical_state", arena),
                          .addresses = ucsd_json_get_texts(object, "addresses", arena),
                          .ranks = ucsd_json_get_ranks(object, "ranks", rank_limit, arena)};
    for (size_t i = 0; i < UCSD_COUNTER_COUNT; i++) {
        port->counts[i] = json_object_get(counts, counter_names[i]) != NULL
                              ? ucsd_json_get_count(counts, counter_names[i])
                              : UCSD_NOT_COUNTED;
    }
    return port;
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
    if (record->port != NULL) {
        json_object_set_new(object, "port", port_to_json(record->port));
    }
    if (record->endpoint != NULL && record->endpoint->repeats > 0) {
        json_object_set_new(object, "repeats", json_integer((json_int_t)record->endpoint->repeats));
    }
}

void ucsd_network_from_json(const json_t *object, ucsd_record_t *record)
{
    ucsd_endpoint_t *endpoint =
        endpoint_from_json(json_object_get(object, "endpoint"), &record->arena);

    if (endpoint != NULL) {
        endpoint->repeats = ucsd_json_get_count(object, "repeats");
    }
    record->endpoint = endpoint;
    record->port = port_from_json(json_object_get(object, "port"), UCSD_RANKS_MAX, &record->arena);
    ucx_messages_from_json(json_object_get(object, "ucx_messages"), record);
}

json_t *ucsd_rdma_nodes_to_json(const ucsd_job_t *job)
{
    json_t *object = json_object();

    UCSD_FOR_EACH (const ucsd_host_t, host, &job->hosts) {
        if (host->rdma != NULL) {
            json_t *ports = json_array();

            UCSD_FOR_EACH (ucsd_port_t, port, &host->rdma->ports) {
                json_array_append_new(ports, port_to_json(port));
            }
            json_object_set_new(object, host->name,
                                json_pack("{soso}", "ports", ports, "detached",
                                          ucsd_json_ranks(&host->rdma->detached)));
        }
    }
    return object;
}

void ucsd_rdma_nodes_from_json(json_t *object, ucsd_job_t *job)
{
    int rank_limit = ucsd_job_rank_limit(job);
    const char *name;
    json_t *value;

    json_object_foreach (object, name, value) {
        ucsd_rdma_node_t *node = UCSD_NEW(&job->arena, ucsd_rdma_node_t);

        UCSD_JSON_FOR_EACH (item, value, "ports") {
            const ucsd_port_t *port = port_from_json(item, rank_limit, &job->arena);

            if (port != NULL) {
                ucsd_list_add(&node->ports, &job->arena, port);
            }
        }
        node->detached = ucsd_json_get_ranks(value, "detached", rank_limit, &job->arena);
        ucsd_job_host(job, name)->rdma = node;
    }
}
