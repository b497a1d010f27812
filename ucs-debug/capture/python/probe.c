/* Python frames are read while the process is held, and join the native ones when those exist. */
#include "capture/python/probe.h"

#include "capture/python/stack.h"
#include "capture/python/weave.h"
#include "model/trace.h"
#include "protocol/python.h"
#include "protocol/torchrun.h"

#define INTERPRETERS_MAX 256
#define THREADS_MAX      16384

typedef struct {
    uint64_t pthread;
    bool is_main; /* it started the interpreter */
    ucsd_trace_t trace;
    ucsd_py_exception_t handled;
} python_thread_t;

static void read_thread(ucsd_python_reading_t *reading, const ucsd_record_t *record, uint64_t state)
{
    const ucsd_python_t *python = &reading->python;
    python_thread_t *thread = UCSD_NEW(python->arena, python_thread_t);
    UCSD_SCOPED_VECTOR(calls, ucsd_py_call_t);

    thread->pthread = ucsd_py_word(python, state + python->layout.thread_id);
    thread->is_main = thread->pthread ==
                      ucsd_py_word(python, python->runtime + python->layout.runtime_main_thread);
    ucsd_py_walk(python, state, &calls);
    thread->trace = ucsd_py_describe_calls(python, &calls);
    if (thread->trace.count > 0) {
        thread->handled = ucsd_py_handled_exception(python, state);
        ucsd_list_add(&reading->threads, python->arena, thread);
    }
    if (thread->is_main && reading->uncaught.text == NULL &&
        (strcmp(record->cause.name ?: "", UCSD_CAUSE_PYTHON_EXCEPTION) == 0 ||
         (record->kind == UCSD_VERDICT_INTERRUPTED && thread->trace.count == 0))) {
        reading->uncaught = ucsd_py_raised_exception(python, state);
        reading->context = ucsd_py_read_exception(python, reading->uncaught.context);
    }
}

void ucsd_probe_python(const ucsd_capture_t *capture)
{
    ucsd_python_reading_t *reading = capture->python;
    ucsd_python_t *python = &reading->python;
    const ucsd_py_layout_t *layout = &python->layout;

    if (!ucsd_python_find(python, capture->record, capture->space)) {
        return;
    }
    python->reads_values =
        capture->resolver->config->report_variables && !capture->resolver->is_raw;

    uint64_t interpreter = ucsd_py_word(python, python->runtime + layout->runtime_interpreters);
    for (int i = 0, threads = 0; i < INTERPRETERS_MAX && interpreter != 0; i++) {
        for (uint64_t state = ucsd_py_word(python, interpreter + layout->interpreter_threads);
             state != 0 && threads++ < THREADS_MAX;
             state = ucsd_py_word(python, state + layout->thread_next)) {
            read_thread(reading, capture->record, state);
        }
        reading->sys =
            ucsd_py_word(python, interpreter + layout->interpreter_sys); /* main is last */
        interpreter = ucsd_py_word(python, interpreter + layout->interpreter_next);
    }
}

/* Numbers of threads differ between namespaces, and Python before 3.11 keeps none. */
static bool is_same_thread(const ucsd_capture_t *capture, const ucsd_python_t *python,
                           const ucsd_thread_record_t *native, const python_thread_t *thread)
{
    const ucsd_record_t *record = capture->record;

    if (python->layout.minor > 9) {
        return ucsd_py_is_on_stack(record, &native->trace,
                                   thread->trace.frames[thread->trace.count - 1].sp);
    }

    /* A pthread_t points to the top of its thread's stack, except in the first thread. */
    bool is_same = thread->is_main ? native->tid == (capture->pid ?: record->identity.pid)
                                   : ucsd_py_is_on_stack(record, &native->trace, thread->pthread);
    return is_same && ucsd_py_place_by_evaluator(python, &native->trace, &thread->trace);
}

static void quote_handled(const ucsd_capture_t *capture, const ucsd_py_exception_t *handled)
{
    ucsd_record_t *record = capture->record;
    const char *place = ucsd_trace_place(&handled->trace, record->directory, &record->arena);
    const char *text = handled->trace.count > 0
                           ? ucsd_record_text(record, "%s, raised in %s", handled->text, place)
                           : handled->text;

    if (record->message != NULL &&
        (record->kind == UCSD_VERDICT_MPI_ERROR || record->kind == UCSD_VERDICT_EXIT)) {
        record->message = ucsd_record_text(record, "%s, while handling %s", record->message, text);
    } else if (record->kind != UCSD_VERDICT_NONE || capture->resolver->is_raw) {
        ucsd_record_note(record, "It is handling %s", text);
    }
}

/* Some packages, such as GPAW, call MPI through an extension of their own. */
static bool uses_mpi4py(const ucsd_record_t *record)
{
    for (size_t i = 0; record->mappings != NULL && i < record->mappings->count; i++) {
        const ucsd_kept_mapping_t *mapping = ucsd_vector_at(record->mappings, i);

        if (strstr(mapping->path, "/mpi4py/") != NULL) {
            return true;
        }
    }
    return false;
}

/* Otherwise mpi4py calls MPI_Finalize at the exit, which waits for ranks that wait for this one. */
static bool will_abort(const ucsd_trace_t *trace)
{
    for (size_t i = 0; i < trace->count; i++) {
        if (ucsd_ends_with(trace->frames[i].file, "/mpi4py/run.py")) {
            return true;
        }
    }
    return false;
}

/* If torch.distributed has raised it over another rank, the cause that says so; else NULL. */
static const char *find_peers_fault(const ucsd_py_exception_t *exception)
{
    static const char *const classes[] = {"RuntimeError: ", "Dist", "torch.distributed.", NULL};
    static const struct {
        const char *words;
        const char *cause;
    } messages[] = {
        {"Timed out waiting", UCSD_CAUSE_PEER_TIMEOUT},
        {"Application timeout caused pair closure", UCSD_CAUSE_PEER_TIMEOUT},
        {"failed to pass monitoredBarrier", UCSD_CAUSE_PEER_TIMEOUT},
        {"wait timeout after", UCSD_CAUSE_PEER_TIMEOUT},
        {"Connection closed by peer", UCSD_CAUSE_PEER_LOST},
        {"Connection reset by peer", UCSD_CAUSE_PEER_LOST},
        {"Connection was likely closed", UCSD_CAUSE_PEER_LOST},
        {": Broken pipe", UCSD_CAUSE_PEER_LOST},
    };

    for (size_t i = 0; i < UCSD_COUNT(messages) && exception->text != NULL; i++) {
        if (ucsd_starts_with_one_of(exception->text, classes) &&
            strstr(exception->text, messages[i].words) != NULL) {
            return messages[i].cause;
        }
    }
    return NULL;
}

/* The stack should show where the signal arrived, and not its handler. */
static void show_interrupted(ucsd_record_t *record, ucsd_trace_t trace)
{
    size_t in_handler = (size_t)record->signal->si_value.sival_int;

    if (in_handler < trace.count) {
        *ucsd_record_trace(record) =
            (ucsd_trace_t){trace.frames + in_handler, trace.count - in_handler, trace.end};
    }
}

static void show_uncaught(const ucsd_capture_t *capture, const ucsd_python_reading_t *reading)
{
    const ucsd_py_exception_t *uncaught = &reading->uncaught;
    ucsd_record_t *record = capture->record;
    const char *effect = find_peers_fault(uncaught) ?: find_peers_fault(&reading->context);

    /* The library may have asked the exception for its message. */
    if (strstr(record->message ?: "", ": ") == NULL) {
        record->message = ucsd_record_text(
            record, "%s%s", ucsd_starts_with(uncaught->text, "SystemExit") ? "" : "uncaught ",
            uncaught->text);
    }
    if (uncaught->trace.count > 0) {
        *ucsd_record_trace(record) = uncaught->trace;
    }
    if (reading->context.text != NULL) {
        quote_handled(capture, &reading->context);
    }
    if (effect != NULL && ucsd_is_worker(record->identity.pid)) {
        record->kind = UCSD_VERDICT_NETWORK;
        record->cause.name = effect;
    }
    if (record->mpi != NULL && record->identity.size > 1 && uses_mpi4py(record) &&
        !will_abort(&uncaught->trace)) {
        record->cause.remedy = "`python -m mpi4py`, which ends the job at such a failure; without "
                               "it, ranks that wait for this one will never finish";
    }
}

void ucsd_probe_python_frames(const ucsd_capture_t *capture)
{
    const ucsd_python_reading_t *reading = capture->python;
    ucsd_record_t *record = capture->record;

    for (size_t i = 0; i < record->threads.count; i++) {
        ucsd_thread_record_t *native = ucsd_record_thread(record, i);

        UCSD_FOR_EACH (const python_thread_t, thread, &reading->threads) {
            if (is_same_thread(capture, &reading->python, native, thread)) {
                native->trace =
                    ucsd_py_weave(&reading->python, record, &native->trace, &thread->trace,
                                  i == 0 && record->kind == UCSD_VERDICT_CRASH);
                if (i == 0 && thread->handled.text != NULL) {
                    quote_handled(capture, &thread->handled);
                }
                break;
            }
        }
    }
    if (reading->uncaught.text != NULL && record->kind == UCSD_VERDICT_INTERRUPTED) {
        show_interrupted(record, reading->uncaught.trace);
    } else if (reading->uncaught.text != NULL) {
        show_uncaught(capture, reading);
    }
}
