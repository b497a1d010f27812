#include "model/trace.h"

bool ucsd_module_is_libc(const ucsd_module_record_t *module)
{
    static const char *const names[] = {"libc.so", "libc-2.", "libpthread", NULL};

    return module != NULL && ucsd_starts_with_one_of(ucsd_basename(module->path), names);
}

bool ucsd_module_is_mpi(const ucsd_module_record_t *module)
{
    static const char *const names[] = {
        "libmpi.",   "libmpi_",   "libmpich", "libmpifort", "libmpicxx",     "libopen-",
        "libpmi",    "mca_",      "libmca_",  "libucp.",    "libucs.",       "libuct",
        "libucm",    "libucc",    "libpsm",   "libhcoll",   "libevent_core", "libevent_pthreads",
        "libfabric", "liboshmem", NULL};

    return module != NULL && ucsd_starts_with_one_of(ucsd_basename(module->path), names);
}

bool ucsd_module_is_runtime(const ucsd_module_record_t *module)
{
    static const char *const names[] = {"libstdc++", "libgfortran", "libgcc_s", "libgomp",
                                        "libomp",    "libiomp",     "[",        NULL};

    return module != NULL && (ucsd_starts_with_one_of(ucsd_basename(module->path), names) ||
                              ucsd_module_is_libc(module) || ucsd_module_is_mpi(module));
}

bool ucsd_module_is_users(const ucsd_module_record_t *module)
{
    static const char *const places[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", NULL};

    return module != NULL && !ucsd_starts_with_one_of(module->path, places) &&
           !ucsd_module_is_runtime(module);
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
        bool is_in_libc = ucsd_module_is_libc(frame->module);

        if (frame->function != NULL
                ? !(is_in_libc ? ucsd_starts_with_one_of(frame->function, startup)
                               : strcmp(frame->function, "_start") == 0)
                : !is_in_libc) {
            break;
        }
    }
    return count > 0 ? count : trace->count;
}

const ucsd_frame_t *ucsd_trace_focus(const ucsd_trace_t *trace)
{
    const ucsd_frame_t *without_line = NULL;

    for (size_t i = 0; i < trace->count; i++) {
        const ucsd_frame_t *frame = &trace->frames[i];

        /* A frame that was read back from text has its line, but no module. */
        if (frame->module != NULL ? !ucsd_module_is_users(frame->module)
                                  : !ucsd_frame_has_line(frame) || frame->file[0] == '.') {
            continue;
        }
        if (!ucsd_frame_has_line(frame)) {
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

const char *ucsd_trace_place(const ucsd_trace_t *trace, const char *directory, ucsd_arena_t *arena)
{
    const ucsd_frame_t *frame = ucsd_trace_focus(trace);
    const char *function =
        frame != NULL && frame->function != NULL ? frame->function : "an unknown function";

    if (frame == NULL || !ucsd_frame_has_line(frame)) {
        return function;
    }
    return ucsd_strf(arena, "%s (%s:%u)", function, ucsd_short_path(directory, frame->file),
                     frame->line);
}

const char *ucsd_module_identity(const ucsd_module_record_t *module)
{
    return module == NULL ? "" : module->build_id ?: module->path;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text != NULL ? ucsd_hash(hash, text, strlen(text) + 1) : hash;
}

uint64_t ucsd_trace_hash(const ucsd_trace_t *trace)
{
    uint64_t hash = UCSD_HASH_SEED;

    for (size_t i = 0; i < trace->count; i++) {
        const ucsd_frame_t *frame = &trace->frames[i];

        if (frame->is_folded || frame->module == NULL || frame->offset == 0) {
            hash = hash_text(hash_text(hash, frame->function ?: ""), frame->file);
            hash = ucsd_hash(hash, &frame->line, sizeof(frame->line));
        } else if (!frame->is_inlined) {
            hash = hash_text(hash, ucsd_module_identity(frame->module));
            hash = ucsd_hash(hash, &frame->offset, sizeof(frame->offset));
        }
    }
    return hash;
}

uint64_t ucsd_failure_signature(const ucsd_trace_t *trace, ucsd_verdict_kind_t kind,
                                const char *cause, bool is_child)
{
    const uint8_t facts[] = {(uint8_t)kind, is_child};
    ucsd_trace_t outer = *trace;

    /* Where exactly MPI notices an error differs from rank to rank. */
    while (kind != UCSD_VERDICT_CRASH && outer.count > 1 &&
           ucsd_module_is_runtime(outer.frames->module)) {
        outer.frames++;
        outer.count--;
    }
    return hash_text(ucsd_hash(ucsd_trace_hash(&outer), facts, sizeof(facts)), cause);
}

bool ucsd_trace_equal(const ucsd_trace_t *a, const ucsd_trace_t *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++) {
        const ucsd_frame_t *left = &a->frames[i];
        const ucsd_frame_t *right = &b->frames[i];

        if (left->offset != right->offset || left->repeats != right->repeats ||
            strcmp(ucsd_module_identity(left->module), ucsd_module_identity(right->module)) != 0) {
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
