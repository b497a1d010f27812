#include "model/openmp.h"

#include "model/trace.h"

static bool is_openmp(const ucsd_frame_t *frame)
{
    return ucsd_module_is(frame->module, UCSD_LIBRARY_OPENMP);
}

/* The index of the outermost frame of the run-time, or trace->count. */
static size_t find_entry(const ucsd_trace_t *trace)
{
    for (size_t i = trace->count; i-- > 0;) {
        if (is_openmp(&trace->frames[i])) {
            return i;
        }
    }
    return trace->count;
}

static bool is_worker(const ucsd_trace_t *trace)
{
    return find_entry(trace) + 1 == ucsd_trace_count_without_startup(trace);
}

/* A thread stays in the run-time until its region ends. NULL if the paths of several differ. */
static const ucsd_thread_record_t *find_starter(const ucsd_record_t *record, ucsd_trace_t *path)
{
    const ucsd_thread_record_t *starter = NULL;

    for (size_t i = 1; i < record->threads.count; i++) {
        const ucsd_thread_record_t *thread = ucsd_record_thread(record, i);
        const ucsd_trace_t *trace = &thread->trace;
        size_t entry = find_entry(trace);

        if (entry + 1 >= trace->count || is_worker(trace)) {
            continue;
        }

        ucsd_trace_t own = {trace->frames + entry + 1, trace->count - entry - 1, trace->end};
        if (starter != NULL && ucsd_trace_hash(&own) != ucsd_trace_hash(path)) {
            return NULL;
        }
        starter = starter ?: thread;
        *path = own;
    }
    return starter;
}

static void join(ucsd_record_t *record)
{
    ucsd_trace_t *trace = ucsd_record_trace(record);
    ucsd_trace_t path = {0};
    const ucsd_thread_record_t *starter = is_worker(trace) ? find_starter(record, &path) : NULL;

    if (starter == NULL) {
        return;
    }

    size_t kept = find_entry(trace);
    while (kept > 0 && is_openmp(&trace->frames[kept - 1])) {
        kept--;
    }
    if (kept == 0) {
        return; /* it is idle, and so in no region */
    }

    ucsd_frame_t *frames = UCSD_NEW_ARRAY(&record->arena, ucsd_frame_t, kept + path.count);
    memcpy(frames, trace->frames, kept * sizeof(*frames));
    memcpy(frames + kept, path.frames, path.count * sizeof(*frames));
    for (size_t i = 0; i < path.count; i++) {
        if (frames[kept + i].cycle > i + 1) {
            frames[kept + i].cycle = frames[kept + i].repeats = 0;
        }
    }
    *trace = (ucsd_trace_t){frames, kept + path.count, path.end};
    ucsd_record_note(record,
                     "This thread is an OpenMP worker. The callers of its parallel region are "
                     "those of thread %d, which started the region",
                     starter->tid);
}

/* Before version 17, clang does not name a region after the function that has it. */
static void name_regions(ucsd_trace_t *trace, ucsd_arena_t *arena)
{
    const char *host = NULL;

    for (size_t i = trace->count; i-- > 0;) {
        ucsd_frame_t *frame = &trace->frames[i];

        if (ucsd_starts_with(frame->function ?: "", ".omp_outlined") && host != NULL) {
            frame->function = ucsd_strf(arena, "%s%s", host, frame->function);
        } else if (ucsd_frame_class(trace, frame) != UCSD_CODE_RUNTIME) {
            host = frame->function;
        }
    }
}

void ucsd_record_join_parallel_region(ucsd_record_t *record)
{
    join(record);
    name_regions(ucsd_record_trace(record), &record->arena);
}
