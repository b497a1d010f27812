#include "model/json_mpi.h"

#include "base/text.h"

static const char *const operation_names[] = {UCSD_OPERATION_NAMES, NULL};
static const char *const until_names[] = {UCSD_UNTIL_NAMES, NULL};

static json_t *selector_to_json(int value)
{
    return value == UCSD_WILDCARD ? json_string("any")
           : value >= 0           ? json_integer(value)
                                  : json_null();
}

static int selector_from_json(const json_t *object, const char *key)
{
    return json_is_string(json_object_get(object, key))
               ? UCSD_WILDCARD
               : ucsd_json_get_int(object, key, UCSD_NO_PEER);
}

static json_t *operation_to_json(const ucsd_operation_t *operation)
{
    json_t *object = json_pack("{sssosbsoso}", "kind", operation_names[operation->kind], "call",
                               ucsd_json_text(operation->call), "awaited", operation->is_awaited,
                               "communicator", ucsd_json_text(operation->comm_name), "id",
                               operation->comm != 0 ? ucsd_json_hex(operation->comm) : json_null());

    if (operation->kind == UCSD_OPERATION_SEND || operation->kind == UCSD_OPERATION_RECEIVE) {
        json_object_set_new(object, "peer", selector_to_json(operation->peer));
        json_object_set_new(object, "tag", selector_to_json(operation->tag));
    } else if (operation->number != 0) {
        json_object_set_new(object, "number", json_integer((json_int_t)operation->number));
        json_object_set_new(object, "root", selector_to_json(operation->peer));
    }
    if (operation->kind == UCSD_OPERATION_RECEIVE) {
        json_object_set_new(object, "own_rank", json_integer(operation->own_rank));
    }
    return object;
}

json_t *ucsd_wait_to_json(const ucsd_wait_t *wait, json_t *ranks)
{
    json_t *operations = json_array();

    for (size_t i = 0; i < wait->count; i++) {
        json_array_append_new(operations, operation_to_json(&wait->operations[i]));
    }
    return json_pack("{sososssbsbso}", "ranks", ranks, "call", ucsd_json_text(wait->call), "until",
                     until_names[wait->until], "polling", wait->is_polling, "other_threads",
                     wait->is_one_of_many, "operations", operations);
}

ucsd_wait_t ucsd_wait_from_json(const json_t *object, ucsd_arena_t *arena)
{
    size_t count = json_array_size(json_object_get(object, "operations"));
    ucsd_wait_t wait = {.call = ucsd_json_get_text(object, "call") ?: "MPI",
                        .operations = UCSD_NEW_ARRAY(arena, ucsd_operation_t, count),
                        .count = count,
                        .until = ucsd_json_get_choice(object, "until", until_names),
                        .is_polling = ucsd_json_get_flag(object, "polling"),
                        .is_one_of_many = ucsd_json_get_flag(object, "other_threads")};

    UCSD_JSON_FOR_EACH (item, object, "operations") {
        uint64_t number = ucsd_json_get_count(item, "number");

        wait.operations[item_index] =
            (ucsd_operation_t){.call = ucsd_json_get_text(item, "call") ?: "MPI",
                               .comm_name = ucsd_json_get_text(item, "communicator"),
                               .comm = ucsd_json_get_hex(item, "id"),
                               .number = number,
                               .peer = selector_from_json(item, number != 0 ? "root" : "peer"),
                               .tag = selector_from_json(item, "tag"),
                               .own_rank = ucsd_json_get_int(item, "own_rank", 0),
                               .kind = (uint8_t)ucsd_json_get_choice(item, "kind", operation_names),
                               .is_awaited = ucsd_json_get_flag(item, "awaited")};
    }
    return wait;
}

json_t *ucsd_membership_to_json(const ucsd_membership_t *membership, json_t *ranks)
{
    return json_pack("{sososisIso}", "ranks", ranks, "id", ucsd_json_hex(membership->comm), "size",
                     membership->size, "collectives", (json_int_t)membership->collectives, "latest",
                     ucsd_json_hex(membership->latest));
}

ucsd_membership_t ucsd_membership_from_json(const json_t *object)
{
    return (ucsd_membership_t){
        ucsd_json_get_hex(object, "id"), ucsd_json_get_count(object, "collectives"),
        ucsd_json_get_hex(object, "latest"), ucsd_json_get_int(object, "size", 0)};
}

json_t *ucsd_progress_to_json(const ucsd_progress_t *progress, int rank)
{
    return json_sprintf("%x %lx %lx %lx %lx %lx %lx", (unsigned)rank, progress->completed,
                        progress->polls, progress->sent[0], progress->sent[1], progress->sent[2],
                        progress->sent[3]);
}

int ucsd_progress_from_json(const json_t *text, ucsd_progress_t *progress)
{
    const char *at = json_string_value(text) ?: "";
    uint64_t rank;
    uint64_t *const fields[] = {&rank,
                                &progress->completed,
                                &progress->polls,
                                &progress->sent[0],
                                &progress->sent[1],
                                &progress->sent[2],
                                &progress->sent[3]};

    for (size_t i = 0; i < UCSD_COUNT(fields); i++) {
        at += *at == ' ';
        if (!ucsd_parse_number(&at, 16, fields[i])) {
            return -1;
        }
    }
    return rank < UCSD_RANKS_MAX ? (int)rank : -1;
}

json_t *ucsd_mpi_to_json(const ucsd_mpi_view_t *view, const ucsd_wait_t *wait, int rank)
{
    json_t *waits = json_array();
    json_t *memberships = json_array();

    if (wait != NULL) {
        json_array_append_new(waits, ucsd_wait_to_json(wait, json_sprintf("%d", rank)));
    }
    UCSD_FOR_EACH (const ucsd_membership_t, membership, &view->memberships) {
        json_array_append_new(memberships,
                              ucsd_membership_to_json(membership, json_sprintf("%d", rank)));
    }
    return json_pack("{sosos[o]}", "waits", waits, "communicators", memberships, "progress",
                     ucsd_progress_to_json(&view->progress, rank));
}

json_t *ucsd_mpi_threads_to_json(const ucsd_mpi_view_t *view)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};

    if (view == NULL) {
        return json_null();
    }

    json_t *threads = json_array();
    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread, &view->threads) {
        const char *current =
            thread->wait != NULL ? ucsd_wait_describe(thread->wait, &arena) : NULL;

        json_array_append_new(threads, json_pack("{sisoso}", "tid", thread->tid, "current",
                                                 ucsd_json_text(current), "recent",
                                                 ucsd_json_texts(&thread->recent)));
    }
    return threads;
}
