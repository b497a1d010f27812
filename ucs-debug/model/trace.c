#include "model/trace.h"

bool ucsd_module_is(const ucsd_module_record_t *module, unsigned classes)
{
    return module != NULL && ucsd_library_is(module->path, classes);
}

const char *ucsd_frame_name(const ucsd_frame_t *frame)
{
    return frame->is_signal_return ? "<signal handler called>" : frame->function ?: "??";
}

bool ucsd_frame_is_guessed(const ucsd_frame_t *frame)
{
    return frame->method == UCSD_METHOD_SCAN || frame->method == UCSD_METHOD_FRAME_POINTER;
}

size_t ucsd_trace_count_without_startup(const ucsd_trace_t *trace)
{
    static const char *const startup[] = {
        "_start", "__libc_start_", "start_thread", "clone", "__clone", "__start_context", NULL};
    size_t count = trace->count;

    for (; count > 0 && trace->end == UCSD_STEP_END &&
           !ucsd_frame_is_guessed(&trace->frames[count - 1]);
         count--) {
        const ucsd_frame_t *frame = &trace->frames[count - 1];
        bool is_in_libc = ucsd_module_is(frame->module, UCSD_LIBRARY_LIBC);

        /* In a stripped program, _start is known by its call. */
        if (count == trace->count && count > 1 && frame->function == NULL &&
            ucsd_module_is(frame[-1].module, UCSD_LIBRARY_LIBC) &&
            ucsd_starts_with(frame[-1].function ?: "", "__libc_start_")) {
            continue;
        }
        if (frame->function != NULL
                ? !(is_in_libc ? ucsd_starts_with_one_of(frame->function, startup)
                               : strcmp(frame->function, "_start") == 0)
                : !is_in_libc) {
            break;
        }
    }
    return count > 0 ? count : trace->count;
}

bool ucsd_trace_has_function(const ucsd_trace_t *trace, const char *part_of_name)
{
    for (size_t i = 0; i < trace->count; i++) {
        const char *function = trace->frames[i].function;

        if (function != NULL && strstr(function, part_of_name) != NULL) {
            return true;
        }
    }
    return false;
}

const char *ucsd_module_identity(const ucsd_module_record_t *module)
{
    return module == NULL ? "" : module->build_id ?: module->path;
}

ucsd_trace_t ucsd_trace_unfold(const ucsd_trace_t *trace, size_t limit, ucsd_arena_t *arena)
{
    uint64_t total = trace->count;

    for (size_t i = 0; i < trace->count; i++) {
        total += trace->frames[i].cycle * trace->frames[i].repeats;
    }

    ucsd_trace_t flat = {.end = trace->end};
    if (total == trace->count || total > limit ||
        (flat.frames = ucsd_arena_alloc(arena, total * sizeof(*flat.frames))) == NULL) {
        return *trace;
    }
    for (size_t i = 0; i < trace->count; i++) {
        ucsd_frame_t frame = trace->frames[i];
        size_t cycle = frame.cycle;
        uint64_t copies = cycle * frame.repeats;

        frame.cycle = frame.repeats = frame.omitted = 0;
        for (flat.frames[flat.count++] = frame; copies > 0; copies--, flat.count++) {
            flat.frames[flat.count] = flat.frames[flat.count - cycle];
            flat.frames[flat.count].regs = NULL; /* each round has its own */
            flat.frames[flat.count].variables = NULL;
            if (flat.frames[flat.count].method == UCSD_METHOD_CONTEXT) {
                flat.frames[flat.count].method = frame.method;
            }
        }
        flat.frames[flat.count - 1].omitted = trace->frames[i].omitted;
    }
    return flat;
}

const char *ucsd_explain_missing_lines(const ucsd_module_record_t *module, ucsd_arena_t *arena)
{
    const char *build_id = module->build_id ?: "none";

    if (module->other_build != NULL) {
        return ucsd_strf(
            arena,
            "No line numbers for code in %s: %s is another build than the one that ran (build-id "
            "%s). "
            "If only -g was added, `ucs-debug lookup -e %s OFFSET` gives the line of each frame",
            module->path, module->other_build, build_id, module->other_build);
    }
    if (!module->has_file && module->path[0] != '[') {
        return ucsd_strf(
            arena, "No names for %s (build-id %s): that file is gone, or is now another build",
            module->path, build_id);
    }
    if (!ucsd_module_is_users(module)) {
        return NULL;
    }
    return ucsd_strf(arena,
                     "No line numbers for code in %s (build-id %s): "
                     "compile it with -g, which does not slow it down",
                     module->path, build_id);
}

void ucsd_note_missing_lines(ucsd_record_t *record)
{
    const ucsd_module_record_t *noted[8];
    size_t count = 0;

    for (size_t t = 0; t < record->threads.count; t++) {
        const ucsd_trace_t *trace = &ucsd_record_thread(record, t)->trace;

        for (size_t i = 0; i < trace->count && count < UCSD_COUNT(noted); i++) {
            const ucsd_frame_t *frame = &trace->frames[i];
            bool is_outermost = i + 1 == trace->count && trace->end == UCSD_STEP_END; /* _start */
            size_t known = 0;

            while (known < count && noted[known] != frame->module) {
                known++;
            }
            if (frame->module != NULL && frame->file == NULL && !is_outermost && known == count) {
                const char *note = ucsd_explain_missing_lines(frame->module, &record->arena);

                noted[count++] = frame->module;
                if (note != NULL) {
                    ucsd_record_note(record, "%s", note);
                }
            }
        }
    }
}
