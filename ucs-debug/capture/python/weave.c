#include "capture/python/weave.h"

#include "model/trace.h"

static bool share_mapping(const ucsd_record_t *record, uint64_t address, uint64_t other)
{
    const ucsd_kept_mapping_t *mapping = ucsd_vector_search(record->mappings, address);

    return mapping != NULL && ucsd_range_holds(mapping->range, address) &&
           ucsd_range_holds(mapping->range, other);
}

bool ucsd_py_is_on_stack(const ucsd_record_t *record, const ucsd_trace_t *native, uint64_t address)
{
    /* The innermost frames may be on a signal's stack, or beyond the end of their own. */
    return native->count > 0 &&
           share_mapping(record, address, native->frames[native->count - 1].sp);
}

/* How often the frame at @a index occurs, with the repetitions of a recursion that it is in. */
static uint64_t count_occurrences(const ucsd_trace_t *trace, size_t index)
{
    for (size_t last = index; last < trace->count; last++) {
        if (trace->frames[last].cycle > last - index) {
            return 1 + trace->frames[last].repeats;
        }
    }
    return 1;
}

/* Each call of the evaluator runs one frame. The innermost may not have linked its own yet. */
bool ucsd_py_place_by_evaluator(const ucsd_python_t *python, const ucsd_trace_t *native,
                                const ucsd_trace_t *scripted)
{
    size_t left = scripted->count;
    uint64_t skipped = 0; /* of those that were omitted before the next frame */
    bool has_evaluator = false;

    for (size_t i = native->count; i-- > 0;) {
        const ucsd_frame_t *frame = &native->frames[i];

        if (frame->is_inlined || !ucsd_range_holds(python->evaluator, frame->ip)) {
            continue;
        }
        has_evaluator = true;
        for (uint64_t times = count_occurrences(native, i); times > 0 && left > 0; times--) {
            if (skipped++ == scripted->frames[left - 1].omitted) {
                scripted->frames[--left].sp = frame->sp;
                skipped = 0;
            }
        }
    }
    return has_evaluator;
}

static bool is_interpreters(const ucsd_python_t *python, const ucsd_frame_t *frame)
{
    UCSD_FOR_EACH (const ucsd_range_t, range, &python->embedded_code) {
        if (ucsd_range_holds(*range, frame->ip - 1)) {
            return true;
        }
    }
    return frame->module != NULL && ucsd_is_interpreter(frame->module->path);
}

/* A recursion through the interpreter is written out in Python frames, so it no longer repeats. */
static void drop_recursion(const ucsd_python_t *python, const ucsd_trace_t *native, size_t last,
                           ucsd_frame_t *frame)
{
    for (size_t i = last + 1 - frame->cycle; i <= last; i++) {
        if (is_interpreters(python, &native->frames[i])) {
            frame->cycle = frame->repeats = 0;
            return;
        }
    }
}

/* Whether the Python frame is run by the native frame at @a index, or by one further in. */
static bool is_run_within(const ucsd_python_t *python, const ucsd_record_t *record,
                          const ucsd_trace_t *native, size_t index, const ucsd_frame_t *scripted)
{
    if (index + 1 == native->count) {
        return true;
    }

    uint64_t callers_sp = native->frames[index + 1].sp;
    if (scripted->sp == 0) {
        return is_interpreters(python, &native->frames[index]);
    }
    return scripted->sp < callers_sp && share_mapping(record, scripted->sp, callers_sp);
}

ucsd_trace_t ucsd_py_weave(const ucsd_python_t *python, ucsd_record_t *record,
                           const ucsd_trace_t *native, const ucsd_trace_t *scripted,
                           bool has_crashed)
{
    ucsd_trace_t woven = {
        UCSD_NEW_ARRAY(&record->arena, ucsd_frame_t, native->count + scripted->count), 0,
        native->end};
    bool seeks_crash = has_crashed;
    size_t next = 0;

    for (size_t i = 0; i < native->count; i++) {
        ucsd_frame_t frame = native->frames[i];

        if (seeks_crash || !is_interpreters(python, &frame)) {
            drop_recursion(python, native, i, &frame);
            woven.frames[woven.count++] = frame;
        }
        seeks_crash &= frame.is_inlined || ucsd_module_is(frame.module, UCSD_LIBRARY_LIBC);
        while (next < scripted->count &&
               is_run_within(python, record, native, i, &scripted->frames[next])) {
            woven.frames[woven.count++] = scripted->frames[next++];
        }
    }
    return woven;
}
