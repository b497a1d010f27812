#include "report/json.h"

#include "base/ranks.h"
#include "report/trace.h"

#include <jansson.h>
#include <stdlib.h>

/* Deeper recursion stays folded. */
#define UNFOLDED_MAX 1024

/* File names need not be UTF-8, but JSON must be; a stray byte becomes U+FFFD. */
static json_t *text_or_null(const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";

    if (text == NULL || text[0] == '\0') {
        return json_null();
    }

    size_t size = strlen(text) * strlen(replacement) + 1;
    char *buffer = malloc(size);
    if (buffer == NULL) {
        return json_null();
    }

    ucsd_text_t valid = ucsd_text_init(buffer, size);
    for (size_t length; *text != '\0'; text += length ?: 1) {
        length = ucsd_utf8_length(text);
        ucsd_text_add(&valid, "%.*s", (int)(length ?: strlen(replacement)),
                      length ? text : replacement);
    }

    json_t *string = json_string(buffer);
    free(buffer);
    return string;
}

static json_t *hex(uint64_t value)
{
    return json_sprintf("0x%lx", value);
}

static json_t *number_or_null(json_int_t value)
{
    return value != 0 ? json_integer(value) : json_null();
}

static json_t *frame_json(const ucsd_frame_t *frame)
{
    const ucsd_module_record_t *module = frame->module;
    json_t *object = json_object();

    json_object_set_new(object, "function", text_or_null(frame->function));
    json_object_set_new(object, "file", text_or_null(frame->file));
    json_object_set_new(object, "line", number_or_null(frame->line));
    json_object_set_new(object, "module", text_or_null(module != NULL ? module->path : NULL));
    json_object_set_new(object, "offset", module != NULL ? hex(frame->offset) : json_null());
    json_object_set_new(object, "build_id", text_or_null(module != NULL ? module->build_id : NULL));
    json_object_set_new(object, "method", json_string(ucsd_method_name(frame->method)));
    json_object_set_new(object, "address", hex(frame->ip));
    json_object_set_new(object, "inlined", json_boolean(frame->is_inlined));
    if (frame->is_signal_return) {
        json_object_set_new(object, "signal_frame", json_true());
    }
    if (frame->cycle != 0) {
        json_object_set_new(object, "recursion",
                            json_pack("{sIsI}", "frames", (json_int_t)frame->cycle, "repeats",
                                      (json_int_t)frame->repeats));
    }
    if (frame->omitted != 0) {
        json_object_set_new(object, "omitted", json_integer((json_int_t)frame->omitted));
    }
    return object;
}

static json_t *with_trace(json_t *object, const ucsd_trace_t *folded)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_trace_t trace = ucsd_trace_unfold(folded, UNFOLDED_MAX, &arena);
    json_t *frames = json_array();

    for (size_t i = 0; i < trace.count; i++) {
        json_array_append_new(frames, frame_json(&trace.frames[i]));
    }
    json_object_set_new(object, "frames", frames);
    json_object_set_new(object, "complete", json_boolean(trace.end == UCSD_STEP_END));
    return object;
}

static json_t *registers_json(const ucsd_regs_t *regs)
{
    json_t *object = regs->known != 0 ? json_object() : json_null();

    for (unsigned reg = 0; reg < UCSD_REG_COUNT && regs->known != 0; reg++) {
        json_object_set_new(object, ucsd_arch_register_name(reg), hex(regs->value[reg]));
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
                                                         text_or_null(thread->name)));
            }
        }
        json_array_append_new(stacks, with_trace(json_pack("{so}", "threads", threads), trace));
    }
    return stacks;
}

static json_t *signal_json(const siginfo_t *info)
{
    if (info == NULL) {
        return json_null();
    }
    return json_pack("{sisosisssoso}", "number", info->si_signo, "name",
                     text_or_null(ucsd_signal_name(info->si_signo)), "code", info->si_code,
                     "reason", ucsd_signal_reason(info), "address",
                     ucsd_signal_has_address(info) ? hex((uint64_t)info->si_addr) : json_null(),
                     "sender", number_or_null(ucsd_signal_was_sent(info) ? info->si_pid : 0));
}

static json_t *endpoint_json(const ucsd_endpoint_t *endpoint)
{
    if (endpoint == NULL) {
        return json_null();
    }
    return json_pack("{sosososo}", "transport", text_or_null(endpoint->transport), "device",
                     text_or_null(endpoint->device), "local", text_or_null(endpoint->local), "peer",
                     text_or_null(endpoint->peer));
}

static json_t *process_json(const ucsd_record_t *record)
{
    json_t *object = json_object();
    json_t *messages = json_array();
    json_t *notes = json_array();

    for (size_t i = 0; i < record->ucx_message_count; i++) {
        const ucsd_ucx_message_t *message = &record->ucx_messages[i];
        json_array_append_new(messages,
                              json_pack("{ssso}", "level", ucsd_ucx_level_names[message->level],
                                        "text", text_or_null(message->text)));
    }
    for (size_t i = 0; i < record->notes.count; i++) {
        json_array_append_new(notes,
                              text_or_null(*(const char **)ucsd_vector_at(&record->notes, i)));
    }

    json_object_set_new(object, "rank", json_integer(record->identity.rank));
    json_object_set_new(object, "host", text_or_null(record->identity.host));
    json_object_set_new(object, "pid", json_integer(record->identity.pid));
    json_object_set_new(object, "forked_from", number_or_null(record->forked_from));
    json_object_set_new(object, "executable", text_or_null(record->executable));
    json_object_set_new(object, "signal", signal_json(record->signal));
    json_object_set_new(object, "message", text_or_null(record->message));
    json_object_set_new(object, "endpoint", endpoint_json(record->endpoint));
    json_object_set_new(object, "ucx_messages", messages);
    json_object_set_new(object, "registers", registers_json(&ucsd_record_thread(record, 0)->regs));
    json_object_set_new(object, "stacks", stacks_json(record));
    json_object_set_new(object, "notes", notes);
    return object;
}

typedef bool alike_t(const ucsd_record_t *a, const ucsd_record_t *b);

static bool same_host(const ucsd_record_t *a, const ucsd_record_t *b)
{
    return strcmp(a->identity.host, b->identity.host) == 0;
}

static bool same_stack(const ucsd_record_t *a, const ucsd_record_t *b)
{
    return ucsd_trace_equal(ucsd_record_trace(a), ucsd_record_trace(b));
}

static int compare_ranks(const void *a, const void *b)
{
    return UCSD_COMPARE(*(const int *)a, *(const int *)b);
}

/* The ranks of the records that are like the one at @a leader, or NULL if an earlier one is. */
static json_t *ranks_alike(const ucsd_record_t *records, size_t count, size_t leader,
                           alike_t *alike)
{
    UCSD_SCOPED_VECTOR(ranks, int);
    const size_t size = count * sizeof("2147483647,");

    for (size_t i = 0; i < count; i++) {
        if (alike(&records[i], &records[leader])) {
            if (i < leader) {
                return NULL;
            }
            ucsd_vector_push(&ranks, &records[i].identity.rank);
        }
    }
    ucsd_vector_sort(&ranks, compare_ranks);

    char *buffer = malloc(size);
    if (buffer == NULL) {
        return NULL;
    }
    ucsd_text_t text = ucsd_text_init(buffer, size);
    ucsd_ranks_format(&text, ranks.items, ranks.count);

    json_t *string = json_string(buffer);
    free(buffer);
    return string;
}

static json_t *verdict_json(const ucsd_record_t *records, size_t count)
{
    static const char *const kinds[] = {"none", "crash", "network"};
    char summary[UCSD_LINE_MAX];
    ucsd_text_t text = ucsd_text_init(summary, sizeof(summary));

    if (count == 1) {
        ucsd_record_summarize(records, &text);
    } else {
        ucsd_text_add(&text, "a snapshot of %zu processes", count);
    }
    return json_pack("{sssososo}", "kind", kinds[records->kind], "ranks",
                     records->kind != UCSD_VERDICT_NONE ? json_sprintf("%d", records->identity.rank)
                                                        : json_string(""),
                     "cause", text_or_null(records->cause.name), "summary", text_or_null(summary));
}

bool ucsd_json_write(int fd, const ucsd_record_t *records, size_t count)
{
    json_t *hosts = json_object();
    json_t *groups = json_array();
    json_t *processes = json_array();
    json_t *ranks;
    int size = 0;

    for (size_t i = 0; i < count; i++) {
        size = UCSD_MAX(size, records[i].identity.size);
        if ((ranks = ranks_alike(records, count, i, same_host)) != NULL) {
            json_object_set_new(
                hosts, records[i].identity.host[0] != '\0' ? records[i].identity.host : "unknown",
                ranks);
        }
        if ((ranks = ranks_alike(records, count, i, same_stack)) != NULL) {
            json_array_append_new(groups, with_trace(json_pack("{so}", "ranks", ranks),
                                                     ucsd_record_trace(&records[i])));
        }
        json_array_append_new(processes, process_json(&records[i]));
    }

    json_t *job = json_pack("{si so so so ss so so}", "format", UCSD_RECORD_FORMAT, "size",
                            number_or_null(size), "verdict", verdict_json(records, count), "hosts",
                            hosts, "missing", "", "groups", groups, "processes", processes);
    char *text = json_dumps(job, JSON_INDENT(1));
    bool succeeded =
        text != NULL && ucsd_write_all(fd, text, strlen(text)) && ucsd_write_all(fd, "\n", 1);

    free(text);
    json_decref(job);
    return succeeded;
}
