#include "model/json.h"

#include "model/json_mpi.h"
#include "model/json_trace.h"
#include "model/trace.h"

static json_t *registers_json(const ucsd_regs_t *regs)
{
    json_t *object = regs->known != 0 ? json_object() : json_null();

    for (unsigned reg = 0; reg < UCSD_REG_COUNT && regs->known != 0; reg++) {
        json_object_set_new(object, ucsd_arch_register_name(reg), ucsd_json_hex(regs->value[reg]));
    }
    return object;
}

static json_t *stacks_json(const ucsd_record_t *record)
{
    json_t *stacks = json_array();

    for (size_t first = 0; first < record->threads.count; first++) {
        const ucsd_trace_t *trace = &ucsd_record_thread(record, first)->trace;
        if (!ucsd_thread_leads_group(record, first)) {
            continue;
        }

        json_t *threads = json_array();
        for (size_t i = first; i < record->threads.count; i++) {
            const ucsd_thread_record_t *thread = ucsd_record_thread(record, i);
            if (ucsd_trace_equal(&thread->trace, trace)) {
                json_array_append_new(threads, json_pack("{siso}", "tid", thread->tid, "name",
                                                         ucsd_json_text(thread->name)));
            }
        }
        json_array_append_new(stacks,
                              ucsd_trace_to_json(json_pack("{so}", "threads", threads), trace));
    }
    return stacks;
}

static json_t *signal_json(const siginfo_t *info)
{
    if (info == NULL) {
        return json_null();
    }
    if (info->si_code == UCSD_SI_UNKNOWN) {
        return json_pack("{siso}", "number", info->si_signo, "name",
                         ucsd_json_text(ucsd_signal_name(info->si_signo)));
    }
    return json_pack("{sisosisssoso}", "number", info->si_signo, "name",
                     ucsd_json_text(ucsd_signal_name(info->si_signo)), "code", info->si_code,
                     "reason", ucsd_signal_reason(info), "address",
                     ucsd_signal_has_address(info) ? ucsd_json_hex((uint64_t)info->si_addr)
                                                   : json_null(),
                     "sender", ucsd_json_nonzero(ucsd_signal_was_sent(info) ? info->si_pid : 0));
}

static json_t *endpoint_json(const ucsd_endpoint_t *endpoint)
{
    if (endpoint == NULL) {
        return json_null();
    }
    return json_pack("{sosososo}", "transport", ucsd_json_text(endpoint->transport), "device",
                     ucsd_json_text(endpoint->device), "local", ucsd_json_text(endpoint->local),
                     "peer", ucsd_json_text(endpoint->peer));
}

static json_t *binding_json(ucsd_binding_t *binding)
{
    if (binding == NULL) {
        return json_null();
    }
    return json_pack(
        "{sbsosososo}", "bound", binding->is_bound, "cores", ucsd_json_ranks(&binding->cores),
        "packages", ucsd_json_ranks(&binding->packages), "numa_nodes",
        ucsd_json_ranks(&binding->numa_nodes), "network_device", ucsd_json_text(binding->device));
}

json_t *ucsd_failure_to_json(ucsd_verdict_kind_t kind, const ucsd_cause_t *cause)
{
    if (kind == UCSD_VERDICT_NONE) {
        return json_null();
    }
    return json_pack("{sssososo}", "kind", ucsd_verdict_names[kind], "cause",
                     ucsd_json_text(cause->name), "reason", ucsd_json_text(cause->text), "remedy",
                     ucsd_json_text(cause->remedy));
}

static json_t *process_json(ucsd_record_t *record)
{
    json_t *object = json_object();
    ucsd_cause_t cause = {record->cause.name, ucsd_record_reason(record), record->cause.remedy};
    json_t *messages = json_array();
    json_t *notes = json_array();

    for (size_t i = 0; i < record->ucx_message_count; i++) {
        const ucsd_ucx_message_t *message = &record->ucx_messages[i];
        json_array_append_new(messages,
                              json_pack("{ssso}", "level", ucsd_ucx_level_names[message->level],
                                        "text", ucsd_json_text(message->text)));
    }
    for (size_t i = 0; i < record->notes.count; i++) {
        json_array_append_new(notes,
                              ucsd_json_text(*(const char **)ucsd_vector_at(&record->notes, i)));
    }

    json_object_set_new(object, "rank", json_integer(record->identity.rank));
    json_object_set_new(object, "host", ucsd_json_text(record->identity.host));
    json_object_set_new(object, "pid", json_integer(record->identity.pid));
    json_object_set_new(object, "forked_from", ucsd_json_nonzero(record->forked_from));
    json_object_set_new(object, "child_of", ucsd_json_nonzero(record->child_of));
    json_object_set_new(object, "executable", ucsd_json_text(record->executable));
    json_object_set_new(object, "time", record->time > 0 ? json_real(record->time) : json_null());
    json_object_set_new(object, "failure", ucsd_failure_to_json(record->kind, &cause));
    json_object_set_new(object, "signal", signal_json(record->signal));
    json_object_set_new(object, "message", ucsd_json_text(record->message));
    json_object_set_new(object, "endpoint", endpoint_json(record->endpoint));
    json_object_set_new(object, "ucx_messages", messages);
    json_object_set_new(object, "registers", registers_json(&ucsd_record_thread(record, 0)->regs));
    json_object_set_new(object, "stacks", stacks_json(record));
    json_object_set_new(object, "binding", binding_json(record->binding));
    json_object_set_new(object, "mpi_threads", ucsd_mpi_threads_to_json(record->mpi));
    json_object_set_new(object, "notes", notes);
    return object;
}

static json_t *modules_json(const ucsd_record_t *record)
{
    json_t *modules = json_array();

    UCSD_FOR_EACH (const ucsd_module_record_t, module, &record->modules) {
        json_array_append_new(modules, json_pack("{soso}", "path", ucsd_json_text(module->path),
                                                 "build_id", ucsd_json_text(module->build_id)));
    }
    return modules;
}

json_t *ucsd_record_to_json(ucsd_record_t *record)
{
    const char *rank = ucsd_record_text(record, "%d", record->identity.rank);
    json_t *host = ucsd_json_text(record->identity.host);
    json_t *document = json_pack(
        "{si so so so s{sssssoso} s{ss} ss ss s[o] s[o] so}", "format", UCSD_RECORD_FORMAT, "job",
        ucsd_json_text(record->job), "size", ucsd_json_nonzero(record->identity.size), "directory",
        ucsd_json_text(record->directory), "verdict", "kind", ucsd_verdict_names[record->kind],
        "ranks", record->kind != UCSD_VERDICT_NONE ? rank : "", "cause",
        ucsd_json_text(record->cause.name), "summary", ucsd_json_text(ucsd_record_summary(record)),
        "hosts", json_string_value(host) ?: "unknown", rank, "missing", "", "stopped",
        record->is_stopped ? rank : "", "groups",
        ucsd_trace_to_json(json_pack("{ss}", "ranks", rank), ucsd_record_trace(record)),
        "processes", process_json(record), "modules", modules_json(record));

    json_decref(host);
    if (record->mpi != NULL && record->child_of == 0) {
        json_object_set_new(document, "mpi",
                            ucsd_mpi_to_json(record->mpi, record->wait, record->identity.rank));
    }
    return document;
}

bool ucsd_record_write(ucsd_record_t *record, int fd)
{
    json_t *document = ucsd_record_to_json(record);
    char *text = json_dumps(document, JSON_INDENT(1));
    bool succeeded =
        text != NULL && ucsd_write_all(fd, text, strlen(text)) && ucsd_write_all(fd, "\n", 1);

    free(text);
    json_decref(document);
    return succeeded;
}
