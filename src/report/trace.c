#include "report/trace.h"

bool ucsd_module_is_libc(const ucsd_module_record_t *module)
{
    static const char *const names[] = {"libc.so", "libc-2.", "libpthread", NULL};

    return module != NULL && ucsd_starts_with_one_of(ucsd_basename(module->path), names);
}

bool ucsd_module_is_users(const ucsd_module_record_t *module)
{
    static const char *const places[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "[", NULL};
    static const char *const runtimes[] = {"libmpi",    "libopen-",    "libpmix",   "mca_",
                                           "libucp",    "libucs",      "libuct",    "libucm",
                                           "libstdc++", "libgfortran", "libgcc_s",  "libgomp",
                                           "libomp",    "libiomp",     "libfabric", NULL};

    return module != NULL && !ucsd_starts_with_one_of(module->path, places) &&
           !ucsd_starts_with_one_of(ucsd_basename(module->path), runtimes) &&
           !ucsd_module_is_libc(module);
}

const ucsd_frame_t *ucsd_trace_focus(const ucsd_trace_t *trace)
{
    const ucsd_frame_t *without_line = NULL;

    for (size_t i = 0; i < trace->count; i++) {
        const ucsd_frame_t *frame = &trace->frames[i];

        if (!ucsd_module_is_users(frame->module)) {
            continue;
        }
        if (frame->file == NULL || frame->line == 0) {
            without_line = without_line ?: frame;
        } else if (!ucsd_starts_with(frame->file, "/usr/") ||
                   strstr(frame->file, "/include/") == NULL) {
            return frame;
        }
    }
    return without_line != NULL || trace->count == 0 ? without_line : &trace->frames[0];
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

static const char *identity_of(const ucsd_module_record_t *module)
{
    return module == NULL ? "" : module->build_id ?: module->path;
}

bool ucsd_trace_equal(const ucsd_trace_t *a, const ucsd_trace_t *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++) {
        const ucsd_frame_t *left = &a->frames[i];
        const ucsd_frame_t *right = &b->frames[i];

        if (left->offset != right->offset || left->repeats != right->repeats ||
            strcmp(identity_of(left->module), identity_of(right->module)) != 0) {
            return false;
        }
    }
    return a->count == b->count;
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
            if (flat.frames[flat.count].method == UCSD_METHOD_CONTEXT) {
                flat.frames[flat.count].method = frame.method;
            }
        }
        flat.frames[flat.count - 1].omitted = trace->frames[i].omitted;
    }
    return flat;
}

bool ucsd_thread_leads_group(const ucsd_record_t *record, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (ucsd_trace_equal(&ucsd_record_thread(record, i)->trace,
                             &ucsd_record_thread(record, index)->trace)) {
            return false;
        }
    }
    return true;
}
