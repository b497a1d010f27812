#include "model/json_process.h"

#include "model/json_mpi.h"
#include "model/json_network.h"
#include "model/json_registers.h"
#include "model/json_trace.h"

static json_t *stacks_to_json(ucsd_record_t *record)
{
    ucsd_list_t sets = ucsd_record_thread_sets(record, &record->arena);
    json_t *stacks = json_array();

    UCSD_FOR_EACH (const ucsd_list_t, set, &sets) {
        const ucsd_thread_record_t *first = set->items[0];
        json_t *threads = json_array();

        UCSD_FOR_EACH (const ucsd_thread_record_t, thread, set) {
            json_array_append_new(threads, json_pack("{siso}", "tid", thread->tid, "name",
                                                     ucsd_json_text(thread->name)));
        }
        json_array_append_new(
            stacks, ucsd_trace_to_json(json_pack("{so}", "threads", threads), &first->trace));
    }
    return stacks;
}

static void stacks_from_json(const json_t *object, ucsd_record_t *record)
{
    UCSD_JSON_FOR_EACH (stack, object, "stacks") {
        ucsd_trace_t trace = ucsd_trace_from_json(stack, &record->arena);
        const json_t *threads = json_object_get(stack, "threads");

        for (size_t i = 0; i < UCSD_MAX(json_array_size(threads), 1U); i++) {
            const json_t *item = json_array_get(threads, i);
            ucsd_thread_record_t *thread =
                ucsd_record_add_thread(record, ucsd_json_get_int(item, "tid", 0), trace);

            thread->name = ucsd_json_keep_text(item, "name", &record->arena);
        }
    }
    if (record->threads.count == 0) {
        ucsd_record_add_thread(record, record->identity.pid, (ucsd_trace_t){0});
    }
}

static json_t *signal_to_json(const siginfo_t *info)
{
    if (info == NULL) {
        return json_null();
    }

    json_t *object =
        json_pack("{sisoso}", "number", info->si_signo, "name",
                  ucsd_json_text(ucsd_signal_name(info->si_signo)), "address",
                  ucsd_knows_address(info) ? ucsd_json_hex((uint64_t)info->si_addr) : json_null());
    if (info->si_code != UCSD_SI_UNKNOWN && info->si_code != UCSD_SI_ADDRESS_ONLY) {
        json_object_set_new(object, "code", json_integer(info->si_code));
        json_object_set_new(object, "reason", json_string(ucsd_signal_reason(info)));
        json_object_set_new(object, "sender",
                            ucsd_json_nonzero(ucsd_signal_was_sent(info) ? info->si_pid : 0));
    }
    return object;
}

static const siginfo_t *signal_from_json(const json_t *object, ucsd_arena_t *arena)
{
    if (!json_is_object(object)) {
        return NULL;
    }

    const json_t *code = json_object_get(object, "code");
    siginfo_t *info = UCSD_NEW(arena, siginfo_t);
    info->si_signo = ucsd_json_get_int(object, "number", 0) % (UCSD_SIGNAL_MAX + 1);
    if (json_is_integer(code)) {
        info->si_code = (int)json_integer_value(code);
    } else {
        info->si_code =
            ucsd_json_get_text(object, "address") != NULL ? UCSD_SI_ADDRESS_ONLY : UCSD_SI_UNKNOWN;
    }
    if (ucsd_signal_was_sent(info)) {
        info->si_pid = ucsd_json_get_int(object, "sender", 0);
    } else {
        info->si_addr = (void *)ucsd_json_get_hex(object, "address");
    }
    return info;
}

static json_t *binding_to_json(ucsd_binding_t *binding)
{
    if (binding == NULL) {
        return json_null();
    }
    return json_pack(
        "{sbsosososo}", "bound", binding->is_bound, "cores", ucsd_json_ranks(&binding->cores),
        "packages", ucsd_json_ranks(&binding->packages), "numa_nodes",
        ucsd_json_ranks(&binding->numa_nodes), "network_device", ucsd_json_text(binding->device));
}

static ucsd_binding_t *binding_from_json(const json_t *object, ucsd_arena_t *arena)
{
    if (!json_is_object(object)) {
        return NULL;
    }

    ucsd_binding_t *binding = UCSD_NEW(arena, ucsd_binding_t);
    binding->is_bound = ucsd_json_get_flag(object, "bound");
    binding->cores = ucsd_json_get_ranks(object, "cores", UCSD_RANKS_MAX, arena);
    binding->packages = ucsd_json_get_ranks(object, "packages", UCSD_RANKS_MAX, arena);
    binding->numa_nodes = ucsd_json_get_ranks(object, "numa_nodes", UCSD_RANKS_MAX, arena);
    binding->device = ucsd_json_keep_text(object, "network_device", arena);
    return binding;
}

static json_t *failure_to_json(ucsd_record_t *record)
{
    if (record->kind == UCSD_VERDICT_NONE) {
        return json_null();
    }
    return json_pack("{sssososo}", "kind", ucsd_verdict_kinds[record->kind].name, "cause",
                     ucsd_json_text(record->cause.name), "reason",
                     ucsd_json_text(ucsd_record_reason(record)), "remedy",
                     ucsd_json_text(record->cause.remedy));
}

static void failure_from_json(const json_t *object, ucsd_record_t *record)
{
    record->kind = ucsd_verdict_kind_named(ucsd_json_get_text(object, "kind"));
    if (record->kind != UCSD_VERDICT_NONE) {
        record->cause.name = ucsd_json_keep_text(object, "cause", &record->arena);
        record->cause.text = ucsd_json_keep_text(object, "reason", &record->arena);
        record->cause.remedy = ucsd_json_keep_text(object, "remedy", &record->arena);
    }
}

static void knowledge_to_json(const ucsd_record_t *record, json_t *object)
{
    const ucsd_quote_t *words = &record->last_words;

    if (words->lines.count > 0) {
        json_object_set_new(object, "last_words",
                            json_pack("{sosbsbsiso*}", "lines", ucsd_json_texts(&words->lines),
                                      "is_error", words->is_error, "is_unprinted",
                                      words->is_unprinted, "age", words->age, "file",
                                      words->file != NULL ? ucsd_json_text(words->file) : NULL));
    }
    if (record->clues.count > 0) {
        json_object_set_new(object, "clues", ucsd_json_texts(&record->clues));
    }
    if (record->core != NULL) {
        json_object_set_new(object, "core", ucsd_json_text(record->core));
    }
}

static void knowledge_from_json(const json_t *object, ucsd_record_t *record)
{
    const json_t *words = json_object_get(object, "last_words");

    record->last_words =
        (ucsd_quote_t){.lines = ucsd_json_get_texts(words, "lines", &record->arena),
                       .is_error = ucsd_json_get_flag(words, "is_error"),
                       .is_unprinted = ucsd_json_get_flag(words, "is_unprinted"),
                       .age = ucsd_json_get_int(words, "age", 0),
                       .file = ucsd_json_keep_text(words, "file", &record->arena)};
    record->clues = ucsd_json_get_texts(object, "clues", &record->arena);
    record->core = ucsd_json_keep_text(object, "core", &record->arena);
}

json_t *ucsd_process_to_json(ucsd_record_t *record)
{
    json_t *object = json_object();

    json_object_set_new(object, "rank", json_integer(record->identity.rank));
    json_object_set_new(object, "host", ucsd_json_text(record->identity.host));
    json_object_set_new(object, "pid", json_integer(record->identity.pid));
    json_object_set_new(object, "forked_from", ucsd_json_nonzero(record->forked_from));
    json_object_set_new(object, "child_of", ucsd_json_nonzero(record->child_of));
    json_object_set_new(object, "executable", ucsd_json_text(record->executable));
    json_object_set_new(object, "time", record->time > 0 ? json_real(record->time) : json_null());
    json_object_set_new(object, "failure", failure_to_json(record));
    json_object_set_new(object, "signal", signal_to_json(record->signal));
    json_object_set_new(object, "message", ucsd_json_text(record->message));
    ucsd_network_to_json(record, object);
    ucsd_registers_to_json(record, object);
    json_object_set_new(object, "stacks", stacks_to_json(record));
    json_object_set_new(object, "binding", binding_to_json(record->binding));
    json_object_set_new(object, "mpi_threads", ucsd_mpi_threads_to_json(record->mpi));
    json_object_set_new(object, "notes", ucsd_json_texts(&record->notes));
    knowledge_to_json(record, object);
    if (ucsd_rank_set_size(&record->alike) > 1) {
        json_object_set_new(object, "alike", ucsd_json_ranks(&record->alike));
    }
    return object;
}

void ucsd_process_from_json(const json_t *object, ucsd_record_t *record)
{
    ucsd_arena_t *arena = &record->arena;

    record->identity.rank = ucsd_json_get_int(object, "rank", UCSD_RANKS_MAX);
    UCSD_JSON_GET_INTO(record->identity.host, object, "host");
    record->identity.pid = ucsd_json_get_int(object, "pid", 0);
    record->forked_from = ucsd_json_get_int(object, "forked_from", 0);
    record->child_of = ucsd_json_get_int(object, "child_of", 0);
    record->executable = ucsd_json_keep_text(object, "executable", arena);
    record->time = json_number_value(json_object_get(object, "time"));
    failure_from_json(json_object_get(object, "failure"), record);
    record->signal = signal_from_json(json_object_get(object, "signal"), arena);
    record->message = ucsd_json_keep_text(object, "message", arena);
    ucsd_network_from_json(object, record);
    stacks_from_json(object, record);
    ucsd_registers_from_json(object, record);
    record->binding = binding_from_json(json_object_get(object, "binding"), arena);
    record->mpi = ucsd_mpi_threads_from_json(json_object_get(object, "mpi_threads"), arena);
    record->notes = ucsd_json_get_texts(object, "notes", arena);
    knowledge_from_json(object, record);
}
