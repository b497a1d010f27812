#include "model/json_trace.h"

#include "model/json.h"
#include "model/trace.h"

static json_t *variables_to_json(const ucsd_list_t *variables)
{
    json_t *array = json_array();

    UCSD_FOR_EACH (const ucsd_variable_t, variable, variables) {
        json_array_append_new(array,
                              json_pack("{sososbsb}", "name", ucsd_json_text(variable->name),
                                        "value", ucsd_json_text(variable->value), "argument",
                                        variable->is_argument, "on_line", variable->is_on_line));
    }
    return array;
}

static ucsd_list_t *variables_from_json(const json_t *frame, ucsd_arena_t *arena)
{
    ucsd_list_t *variables =
        json_object_get(frame, "variables") != NULL ? UCSD_NEW(arena, ucsd_list_t) : NULL;

    UCSD_JSON_FOR_EACH (item, frame, "variables") {
        ucsd_variable_t *variable = UCSD_NEW(arena, ucsd_variable_t);

        *variable = (ucsd_variable_t){ucsd_json_keep_text(item, "name", arena) ?: "?",
                                      ucsd_json_keep_text(item, "value", arena) ?: "?",
                                      ucsd_json_get_flag(item, "argument"),
                                      ucsd_json_get_flag(item, "on_line")};
        ucsd_list_add(variables, arena, variable);
    }
    return variables;
}

static json_t *frame_json(const ucsd_frame_t *frame)
{
    const ucsd_module_record_t *module = frame->module;
    json_t *object = json_object();

    json_object_set_new(object, "function", ucsd_json_text(frame->function));
    json_object_set_new(object, "file", ucsd_json_text(frame->file));
    json_object_set_new(object, "line", ucsd_json_nonzero(frame->line));
    json_object_set_new(object, "module", ucsd_json_text(module != NULL ? module->path : NULL));
    json_object_set_new(object, "offset",
                        module != NULL ? ucsd_json_hex(frame->offset) : json_null());
    json_object_set_new(object, "build_id",
                        ucsd_json_text(module != NULL ? module->build_id : NULL));
    json_object_set_new(object, "method", json_string(ucsd_method_name(frame->method)));
    json_object_set_new(object, "address", ucsd_json_hex(frame->ip));
    json_object_set_new(object, "inlined", json_boolean(frame->is_inlined));
    if (frame->kind == UCSD_FRAME_PYTHON) {
        json_object_set_new(object, "python", json_true());
    }
    if (frame->variables != NULL) {
        json_object_set_new(object, "variables", variables_to_json(frame->variables));
    }
    if (frame->is_signal_return) {
        json_object_set_new(object, "signal_frame", json_true());
    }
    if (frame->is_folded) {
        json_object_set_new(object, "folded", json_true());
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

json_t *ucsd_trace_to_json(json_t *object, const ucsd_trace_t *folded)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_trace_t trace = ucsd_trace_unfold(folded, UCSD_UNFOLDED_MAX, &arena);
    json_t *frames = json_array();

    for (size_t i = 0; i < trace.count; i++) {
        json_array_append_new(frames, frame_json(&trace.frames[i]));
    }
    json_object_set_new(object, "frames", frames);
    json_object_set_new(object, "complete", json_boolean(trace.end == UCSD_STEP_END));
    return object;
}

static ucsd_method_t method_from(const char *name)
{
    ucsd_method_t method = UCSD_METHOD_SCAN;

    while (method > UCSD_METHOD_CONTEXT && strcmp(ucsd_method_name(method), name) != 0) {
        method--;
    }
    return method;
}

static ucsd_frame_t frame_from(const json_t *object, ucsd_arena_t *arena)
{
    const json_t *recursion = json_object_get(object, "recursion");
    const char *path = ucsd_json_keep_text(object, "module", arena);
    ucsd_module_record_t *module = path != NULL ? UCSD_NEW(arena, ucsd_module_record_t) : NULL;

    if (module != NULL) {
        module->path = path;
        module->build_id = ucsd_json_keep_text(object, "build_id", arena);
    }
    return (ucsd_frame_t){.function = ucsd_json_keep_text(object, "function", arena),
                          .file = ucsd_json_keep_text(object, "file", arena),
                          .line = (unsigned)ucsd_json_get_int(object, "line", 0),
                          .module = module,
                          .variables = variables_from_json(object, arena),
                          .ip = ucsd_json_get_hex(object, "address"),
                          .offset = ucsd_json_get_hex(object, "offset"),
                          .kind = ucsd_json_get_flag(object, "python") ? UCSD_FRAME_PYTHON
                                                                       : UCSD_FRAME_NATIVE,
                          .method = method_from(ucsd_json_get_text(object, "method") ?: "cfi"),
                          .is_inlined = ucsd_json_get_flag(object, "inlined"),
                          .is_signal_return = ucsd_json_get_flag(object, "signal_frame"),
                          .is_folded = ucsd_json_get_flag(object, "folded"),
                          .cycle = (size_t)ucsd_json_get_int(recursion, "frames", 0),
                          .repeats = (uint64_t)ucsd_json_get_int(recursion, "repeats", 0),
                          .omitted = ucsd_json_get_count(object, "omitted")};
}

ucsd_trace_t ucsd_trace_from_json(const json_t *object, ucsd_arena_t *arena)
{
    size_t count = json_array_size(json_object_get(object, "frames"));
    ucsd_trace_t trace = {UCSD_NEW_ARRAY(arena, ucsd_frame_t, count), count,
                          json_is_false(json_object_get(object, "complete"))
                              ? UCSD_STEP_DOUBTFUL_END
                              : UCSD_STEP_END};

    UCSD_JSON_FOR_EACH (item, object, "frames") {
        ucsd_frame_t *frame = &trace.frames[item_index];

        *frame = frame_from(item, arena);
        if (frame->cycle > item_index + 1) {
            frame->cycle = frame->repeats = 0;
        }
        frame->is_inlined &= item_index + 1 < count;
    }
    return trace;
}

void ucsd_traces_write(const ucsd_list_t *traces, FILE *stream)
{
    json_t *array = json_array();

    UCSD_FOR_EACH (const ucsd_trace_t, trace, traces) {
        json_array_append_new(array, ucsd_trace_to_json(json_object(), trace));
    }
    json_dumpf(array, stream, JSON_COMPACT);
    json_decref(array);
}

ucsd_list_t ucsd_traces_read(const char *text, size_t size, ucsd_arena_t *arena)
{
    json_t *array = json_loadb(text, size, 0, NULL);
    ucsd_list_t traces = {0};

    for (size_t i = 0; i < json_array_size(array); i++) {
        ucsd_trace_t *trace = UCSD_NEW(arena, ucsd_trace_t);

        *trace = ucsd_trace_from_json(json_array_get(array, i), arena);
        ucsd_list_add(&traces, arena, trace);
    }
    json_decref(array);
    return traces;
}
