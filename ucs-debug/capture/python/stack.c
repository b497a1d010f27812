/*
 * Each native call of the evaluator runs one or more Python frames, and from 3.10 on it keeps a
 * structure on the C stack: a "cframe" up to 3.12, and an entry frame from 3.12 on. The address of
 * that structure tells where these Python frames belong among the native ones.
 */
#include "capture/python/stack.h"

#define FIRST_OWNER_OF_ENTRY_FRAMES 3

static ucsd_py_call_t *call_at(const ucsd_vector_t *calls, size_t index)
{
    return ucsd_vector_at(calls, index);
}

static bool add_call(const ucsd_python_t *python, uint64_t frame, ucsd_vector_t *calls)
{
    const ucsd_py_layout_t *layout = &python->layout;
    ucsd_py_call_t call = {.frame = frame,
                           .code = ucsd_py_reference(python, frame + layout->frame_code)};

    if (ucsd_py_word(python, call.code + UCSD_PY_OBJECT_TYPE) != python->code_type) {
        return false;
    }
    if (layout->minor >= 11) {
        call.position = (int64_t)(ucsd_py_word(python, frame + layout->frame_position) -
                                  (call.code + layout->code_instructions));
    } else {
        call.position = ucsd_py_int(python, frame + layout->frame_position);
        call.position *= layout->minor == 10 ? 2 : 1;
    }

    /* From 3.13 on, a frame of the interpreter's own, without a source, lies below __init__. */
    if (layout->minor >= 13 && ucsd_py_int(python, call.code + layout->code_first_line) == 0) {
        return true;
    }
    return ucsd_vector_push(calls, &call) != NULL;
}

/* Where the frame is the last of those that one native call runs, an address in that; or 0. */
static uint64_t end_of_run(const ucsd_python_t *python, uint64_t frame, uint64_t cframe)
{
    const ucsd_py_layout_t *layout = &python->layout;

    if (layout->minor >= 12) {
        uint64_t owner = ucsd_py_read(python, frame + layout->frame_owner, 1);

        return owner >= FIRST_OWNER_OF_ENTRY_FRAMES ? frame : 0;
    }
    if (layout->minor == 11 && ucsd_py_read(python, frame + layout->frame_is_entry, 1) != 0) {
        return cframe;
    }
    return 0;
}

/* In 3.10 a cframe is linked before its frame and unlinked before it too, so count from outside. */
static void align_cframes(const ucsd_python_t *python, uint64_t state, uint64_t cframe,
                          ucsd_vector_t *calls)
{
    UCSD_SCOPED_VECTOR(cframes, uint64_t);

    while (cframe != state + python->layout.thread_last_cframe) {
        if (cframe == 0 || cframes.count == UCSD_PY_CALLS_MAX) {
            calls->count = 0;
            return;
        }
        ucsd_checked(ucsd_vector_push(&cframes, &cframe));
        cframe = ucsd_py_word(python, cframe + python->layout.cframe_previous);
    }
    for (size_t depth = 1; depth <= calls->count && cframes.count > 0; depth++) {
        call_at(calls, calls->count - depth)->sp =
            *(uint64_t *)ucsd_vector_at(&cframes, cframes.count - UCSD_MIN(depth, cframes.count));
    }
}

static bool walk(const ucsd_python_t *python, uint64_t frame, uint64_t cframe, ucsd_vector_t *calls)
{
    const ucsd_py_layout_t *layout = &python->layout;
    size_t placed = 0;

    for (size_t steps = 0; frame != 0; steps++) {
        uint64_t sp = end_of_run(python, frame, cframe);

        if (steps == UCSD_PY_CALLS_MAX || (sp != frame && !add_call(python, frame, calls)) ||
            !ucsd_space_get(python->space, frame + layout->frame_previous, &frame, sizeof(frame))) {
            return false;
        }
        for (; sp != 0 && placed < calls->count; placed++) {
            call_at(calls, placed)->sp = sp;
        }

        /* The two chains of 3.11 must agree. */
        if (sp != 0 && layout->minor == 11) {
            cframe = ucsd_py_word(python, cframe + layout->cframe_previous);
            if (ucsd_py_word(python, cframe + layout->cframe_frame) != frame) {
                return false;
            }
        }
    }
    return layout->minor < 11 || placed == calls->count;
}

void ucsd_py_walk(const ucsd_python_t *python, uint64_t state, ucsd_vector_t *calls)
{
    const ucsd_py_layout_t *layout = &python->layout;
    uint64_t cframe =
        layout->thread_cframe != 0 ? ucsd_py_word(python, state + layout->thread_cframe) : 0;
    uint64_t frame =
        ucsd_py_word(python, layout->thread_frame != 0 ? state + layout->thread_frame
                                                       : cframe + layout->cframe_frame);

    if (!walk(python, frame, cframe, calls)) {
        calls->count = 0;
    } else if (layout->minor == 10) {
        align_cframes(python, state, cframe, calls);
    }
}
