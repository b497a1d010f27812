#include "model/json_mpi.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const operation_names[] = {UCSD_OPERATION_NAMES, NULL};
static const char *const until_names[] = {UCSD_UNTIL_NAMES, NULL};
static const char *const notice_calls[] = {UCSD_MPI_NOTICE_CALLS, NULL};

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
    } else if (operation->kind == UCSD_OPERATION_LOCK) {
        json_object_set_new(object, "peer", selector_to_json(operation->peer));
        json_object_set_new(object, "exclusive", json_boolean(operation->is_exclusive));
    } else if (operation->number != 0) {
        json_object_set_new(object, "number", json_integer((json_int_t)operation->number));
        json_object_set_new(object, "root", selector_to_json(operation->peer));
    }
    if (operation->notice != UCSD_NOTICE_NONE) {
        json_object_set_new(object, "needs", json_string(ucsd_notice_call(operation->notice)));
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

        ucsd_operation_t *operation = &wait.operations[item_index];
        *operation =
            (ucsd_operation_t){.call = ucsd_json_get_text(item, "call") ?: "MPI",
                               .comm_name = ucsd_json_get_text(item, "communicator"),
                               .comm = ucsd_json_get_hex(item, "id"),
                               .number = number,
                               .peer = selector_from_json(item, number != 0 ? "root" : "peer"),
                               .tag = selector_from_json(item, "tag"),
                               .kind = (uint8_t)ucsd_json_get_choice(item, "kind", operation_names),
                               .is_awaited = ucsd_json_get_flag(item, "awaited")};
        if (operation->kind == UCSD_OPERATION_LOCK) {
            operation->is_exclusive = ucsd_json_get_flag(item, "exclusive");
        } else {
            operation->notice = (uint8_t)ucsd_json_get_choice(item, "needs", notice_calls);
        }
    }
    return wait;
}

json_t *ucsd_membership_to_json(const ucsd_membership_t *membership, json_t *ranks)
{
    json_t *object = json_pack(
        "{sososisIsosososo}", "ranks", ranks, "id", ucsd_json_hex(membership->comm), "size",
        membership->size, "collectives", (json_int_t)membership->collectives, "latest",
        ucsd_json_hex(membership->latest), "name", ucsd_json_text(membership->name), "history",
        ucsd_json_text(membership->history), "origin", ucsd_json_text(membership->origin));

    if (membership->exclusive_locks != NULL || membership->shared_locks != NULL) {
        json_object_set_new(object, "exclusive_locks", ucsd_json_text(membership->exclusive_locks));
        json_object_set_new(object, "shared_locks", ucsd_json_text(membership->shared_locks));
    }
    return object;
}

ucsd_membership_t ucsd_membership_from_json(const json_t *object)
{
    return (ucsd_membership_t){.comm = ucsd_json_get_hex(object, "id"),
                               .collectives = ucsd_json_get_count(object, "collectives"),
                               .latest = ucsd_json_get_hex(object, "latest"),
                               .size = ucsd_json_get_int(object, "size", 0),
                               .name = ucsd_json_get_text(object, "name"),
                               .history = ucsd_json_get_text(object, "history"),
                               .origin = ucsd_json_get_text(object, "origin"),
                               .exclusive_locks = ucsd_json_get_text(object, "exclusive_locks"),
                               .shared_locks = ucsd_json_get_text(object, "shared_locks")};
}

/*
 * "RANK COMPLETED POLLS;GAPS", and then ";COMM PEER CLASS SENT TAGS RECEIVED TAGS" for each
 * channel. COMM is 0 if it is that of the channel before. PEER and CLASS are raised so as not to be
 * negative. In place of the channels, "+SHIFT" stands for those of the entry before, with that
 * added to their peers. If the rank has an activity, "|" and that come last.
 */
#define SELECTOR_BIAS (-UCSD_NO_PEER)

json_t *ucsd_progress_to_json(const ucsd_progress_t *progress, int rank,
                              const ucsd_progress_t *previous)
{
    char *text = NULL;
    size_t size;
    FILE *stream = ucsd_checked(open_memstream(&text, &size));
    uint64_t comm = 0;
    uint32_t shift;
    bool is_shifted = ucsd_progress_find_shift(progress, previous, &shift);

    fprintf(stream, "%x %lx %lx;%x", (unsigned)rank, progress->completed, progress->polls,
            progress->gaps);
    if (is_shifted) {
        fprintf(stream, "+%x", shift);
    }
    for (size_t i = 0; i < progress->channel_count && !is_shifted; i++) {
        const ucsd_channel_t channel = ucsd_channel_at(progress, i);

        fprintf(stream, ";%lx %x %x %x %x %x %x", channel.comm == comm ? 0 : channel.comm,
                (unsigned)channel.peer + SELECTOR_BIAS, (unsigned)channel.tag_class + SELECTOR_BIAS,
                channel.sent.count, channel.sent.tags, channel.received.count,
                channel.received.tags);
        comm = channel.comm;
    }
    if (progress->activity != NULL) {
        fprintf(stream, "|%s", progress->activity);
    }
    fclose(stream);

    json_t *result = ucsd_json_text(text);
    free(text);
    return result;
}

static bool parse_numbers(const char **text_p, size_t count, uint64_t *numbers)
{
    for (size_t i = 0; i < count; i++) {
        *text_p += **text_p == ' ' || **text_p == ';' || **text_p == '+';
        if (!ucsd_parse_number(text_p, 16, &numbers[i])) {
            return false;
        }
    }
    return true;
}

static int selector_from_number(uint64_t number)
{
    return number <= INT32_MAX ? (int)number - SELECTOR_BIAS : UCSD_NO_PEER;
}

static void read_channels(const char *text, const ucsd_progress_t *previous, ucsd_arena_t *arena,
                          ucsd_progress_t *progress)
{
    const char *at = strchr(text, ';');
    uint64_t fields[7];
    uint64_t comm = 0;
    size_t count = 0;

    /* The first release counted no messages. */
    if (at == NULL || !parse_numbers(&at, 1, fields)) {
        return;
    }
    progress->gaps = (uint16_t)fields[0];
    if (*at == '+') {
        bool is_valid = parse_numbers(&at, 1, fields) && previous->channel_count > 0;

        progress->gaps |= is_valid ? 0 : UCSD_GAP_LOST_COUNT;
        progress->channels = previous->channels;
        progress->channel_count = previous->channel_count;
        progress->shift = previous->shift + (uint32_t)fields[0];
        return;
    }
    for (const char *next = at; *next != '\0' && *next != '|'; next++) {
        count += *next == ';';
    }
    if (count > UCSD_MPI_CHANNELS) {
        progress->gaps |= UCSD_GAP_LOST_COUNT;
        return;
    }

    ucsd_channel_t *channels = count > 0 ? UCSD_NEW_ARRAY(arena, ucsd_channel_t, count) : NULL;
    progress->channels = channels;
    for (progress->channel_count = 0; progress->channel_count < count; progress->channel_count++) {
        if (!parse_numbers(&at, UCSD_COUNT(fields), fields)) {
            progress->gaps |= UCSD_GAP_LOST_COUNT;
            return;
        }
        comm = fields[0] ?: comm;
        channels[progress->channel_count] =
            (ucsd_channel_t){.comm = comm,
                             .peer = selector_from_number(fields[1]),
                             .tag_class = selector_from_number(fields[2]),
                             .sent = {(uint32_t)fields[3], (uint32_t)fields[4]},
                             .received = {(uint32_t)fields[5], (uint32_t)fields[6]}};
    }
}

int ucsd_progress_from_json(const json_t *text, ucsd_arena_t *arena, ucsd_progress_t *progress)
{
    const ucsd_progress_t previous = *progress;
    const char *at = json_string_value(text) ?: "";
    uint64_t fields[3];

    if (!parse_numbers(&at, UCSD_COUNT(fields), fields) || fields[0] >= UCSD_RANKS_MAX) {
        return -1;
    }

    const char *bar = strchr(at, '|');
    *progress = (ucsd_progress_t){
        .completed = fields[1], .polls = fields[2], .activity = bar != NULL ? bar + 1 : NULL};
    read_channels(at, &previous, arena, progress);
    return (int)fields[0];
}

/* A thread's current call was saved in words, which stand for a call without operations. */
const ucsd_mpi_view_t *ucsd_mpi_threads_from_json(const json_t *array, ucsd_arena_t *arena)
{
    if (!json_is_array(array)) {
        return NULL;
    }

    ucsd_mpi_view_t *view = UCSD_NEW(arena, ucsd_mpi_view_t);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        const char *current = ucsd_json_keep_text(item, "current", arena);
        ucsd_mpi_thread_view_t *thread = UCSD_NEW(arena, ucsd_mpi_thread_view_t);

        thread->tid = ucsd_json_get_int(item, "tid", 0);
        thread->recent = ucsd_json_get_texts(item, "recent", arena);
        thread->error = ucsd_json_keep_text(item, "error", arena);
        if (current != NULL) {
            thread->wait = UCSD_NEW(arena, ucsd_wait_t);
            thread->wait->call = current;
        }
        ucsd_list_add(&view->threads, arena, thread);
    }
    return view;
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

        json_array_append_new(threads, json_pack("{sisososo}", "tid", thread->tid, "current",
                                                 ucsd_json_text(current), "recent",
                                                 ucsd_json_texts(&thread->recent), "error",
                                                 ucsd_json_text(thread->error)));
    }
    return threads;
}
