#include "capture/incident.h"

#include "capture/core_name.h"
#include "capture/probes/rdma.h"
#include "model/fold.h"
#include "model/trace.h"
#include "protocol/environment.h"
#include "remote/remote.h"

#include <stdlib.h>

static void add_context(ucsd_capture_t *capture, pid_t tid, uint64_t context)
{
    ucsd_regs_t regs;
    bool is_readable = context != 0 && ucsd_arch_regs_read_context(capture->space, context, &regs);

    ucsd_capture_thread(capture, tid, is_readable ? &regs : NULL);
}

static void add_parked_threads(ucsd_capture_t *capture, const ucsd_request_t *request)
{
    for (size_t i = 0; i < request->thread_count; i++) {
        add_context(capture, request->threads[i].tid, request->threads[i].context);
    }
    if (request->thread_count == UCSD_THREADS_MAX) {
        ucsd_record_note(capture->record, "Only the first %d other threads are shown",
                         UCSD_THREADS_MAX);
    }
}

static int capture_from_memory(ucsd_capture_t *capture, const ucsd_request_t *request,
                               ucsd_process_space_t *process, ucsd_resolver_t *resolver)
{
    UCSD_AUTO(ucsd_remote_cleanup) ucsd_remote_t *others = NULL;
    bool wants_others = ucsd_request_wants_all_threads(request);
    ucsd_regs_t regs;
    ucsd_kernel_fp_regs_t fp_regs;
    bool is_write;

    if (!ucsd_arch_regs_read_context(capture->space, request->context, &regs)) {
        return UCSD_REPORTER_NEEDS_STACK;
    }

    /* The signal that parks threads cuts their system calls short, so it is the last resort. */
    if (wants_others && !request->has_threads &&
        ucsd_remote_hold_others(process, request->tid, &others) != UCS_OK) {
        return UCSD_REPORTER_NEEDS_THREADS;
    }

    ucsd_capture_thread(capture, request->tid, &regs);
    if (request->kind == UCSD_INCIDENT_SIGNAL &&
        ucsd_arch_fp_regs_read_context(capture->space, request->context, &fp_regs)) {
        ucsd_capture_fp_regs(capture, &fp_regs);
    }
    if (others != NULL) {
        ucsd_capture_remote(capture, others);
    } else if (wants_others) {
        add_parked_threads(capture, request);
    }
    if (ucsd_arch_fault_was_write(capture->space, request->context, &is_write)) {
        capture->record->access = is_write ? "write" : "read";
    }
    ucsd_capture_finish(capture, resolver);
    return UCSD_REPORTER_DONE;
}

/* The library has walked its own stack. */
static void capture_from_request(ucsd_capture_t *capture, const ucsd_request_t *request,
                                 ucsd_resolver_t *resolver)
{
    ucsd_capture_thread(capture, request->tid, NULL);
    *ucsd_record_trace(capture->record) = ucsd_resolve(resolver, &request->stack, NULL);
    if (ucsd_request_wants_all_threads(request)) {
        ucsd_record_note(
            capture->record,
            "Other threads are not shown: this process does not let its memory be read");
    }
    ucsd_capture_finish(capture, resolver);
}

/* Another thread has asked, such as the watchdog, but the one that waits is what matters. */
static void show_waiter_alone(ucsd_record_t *record, pid_t waiter)
{
    for (size_t i = 1; i < record->threads.count; i++) {
        if (ucsd_record_thread(record, i)->tid == waiter) {
            *ucsd_record_thread(record, 0) = *ucsd_record_thread(record, i);
            record->threads.count = 1;
        }
    }
}

/* The stack should start where UCX found the error, not in how it passes errors on. */
static void drop_ucx_plumbing(ucsd_trace_t *trace)
{
    static const char *const plumbing[] = {"ucs_fatal_error", "ucs_log_", "ucs_handle_error", NULL};

    while (trace->count > 1 && trace->frames->function != NULL &&
           ucsd_starts_with_one_of(trace->frames->function, plumbing)) {
        trace->frames++;
        trace->count--;
    }
}

/* For a call that has left no frame but ours, which are not shown. */
static void add_innermost_call(ucsd_record_t *record, const char *function)
{
    ucsd_trace_t *trace = ucsd_record_trace(record);
    ucsd_frame_t *frames = UCSD_NEW_ARRAY(&record->arena, ucsd_frame_t, trace->count + 1);

    frames[0].function = function;
    for (size_t i = 0; i < trace->count; i++) {
        frames[i + 1] = trace->frames[i];
    }
    trace->frames = frames;
    trace->count++;
}

/* Whether exit() has no caller but the C library, which _start has called. */
static bool has_returned_from_main(const ucsd_trace_t *trace)
{
    for (size_t i = 0; i + 1 < trace->count; i++) {
        if (!ucsd_module_is(trace->frames[i].module, UCSD_LIBRARY_LIBC)) {
            return false;
        }
    }
    return trace->count > 1 && trace->end == UCSD_STEP_END &&
           !ucsd_module_is(trace->frames[trace->count - 1].module, UCSD_LIBRARY_LIBC);
}

/* A worker of torchrun has no MPI to finalize, so its exit has no cause, and a message of its own.
 */
static bool is_workers_exit(const ucsd_request_t *request)
{
    return request->kind == UCSD_INCIDENT_EXIT && request->cause[0] == '\0';
}

static const char *stage_of_exit(const char *cause)
{
    if (strcmp(cause, UCSD_CAUSE_BEFORE_INIT) == 0) {
        return "before MPI_Init";
    }
    return strcmp(cause, UCSD_CAUSE_NO_FINALIZE) == 0 ? "without MPI_Finalize"
                                                      : "after MPI_Finalize";
}

/* The stack should start at the program's call, however far the C library has come with it. */
static void describe_exit(ucsd_record_t *record, const ucsd_request_t *request)
{
    static const char *const exits[] = {"exit", "__GI_exit", "quick_exit", "__new_quick_exit",
                                        NULL};
    ucsd_trace_t *trace = ucsd_record_trace(record);
    bool has_returned = has_returned_from_main(trace);
    size_t first = has_returned ? trace->count : 0;

    for (size_t i = 0; !has_returned && i < trace->count &&
                       ucsd_module_is(trace->frames[i].module, UCSD_LIBRARY_LIBC);
         i++) {
        first = ucsd_is_one_of(trace->frames[i].function ?: "", exits) ? i + 1 : first;
    }

    trace->frames += first;
    trace->count -= first;
    if (is_workers_exit(request)) {
        add_innermost_call(record, has_returned ? "main" : "exit");
        return;
    }
    add_innermost_call(record, has_returned ? "main" : request->exit_call);
    record->message = ucsd_record_text(record, "%s %d, %s", has_returned ? "it returned" : "status",
                                       request->status, stage_of_exit(request->cause));
}

static void describe_incident(ucsd_record_t *record, const ucsd_request_t *request)
{
    static const ucsd_verdict_kind_t kinds[] = {[UCSD_INCIDENT_SIGNAL] = UCSD_VERDICT_CRASH,
                                                [UCSD_INCIDENT_ERROR] = UCSD_VERDICT_CRASH,
                                                [UCSD_INCIDENT_NETWORK] = UCSD_VERDICT_NETWORK,
                                                [UCSD_INCIDENT_MPI_ERROR] = UCSD_VERDICT_MPI_ERROR,
                                                [UCSD_INCIDENT_HANG] = UCSD_VERDICT_HANG,
                                                [UCSD_INCIDENT_SNAPSHOT] = UCSD_VERDICT_NONE,
                                                [UCSD_INCIDENT_EXIT] = UCSD_VERDICT_EXIT,
                                                [UCSD_INCIDENT_INTERRUPTED] =
                                                    UCSD_VERDICT_INTERRUPTED};
    char headline[UCSD_LINE_MAX];
    ucsd_text_t text = ucsd_text_init(headline, sizeof(headline));
    bool is_signal = request->kind == UCSD_INCIDENT_SIGNAL || request->kind == UCSD_INCIDENT_DUMP ||
                     request->kind == UCSD_INCIDENT_INTERRUPTED;

    ucsd_request_headline(request, &text);
    record->headline = ucsd_record_text(record, "%s", headline);
    record->identity = request->identity;
    record->forked_from = request->forked_from;
    record->signal = is_signal ? &request->info : NULL;
    record->message = request->message[0] != '\0' ? request->message : NULL;
    record->ucx_messages = request->ucx_messages;
    record->ucx_message_count = request->ucx_message_count;
    record->kind = request->is_network_error ? UCSD_VERDICT_NETWORK : kinds[request->kind];
    record->clues_address = request->clues;
    record->endpoint = request->is_network_error ? &request->endpoint : NULL;
    if (getenv(UCSD_TOKEN_VARIABLE) != NULL) {
        record->job = ucsd_record_text(record, "%s.%s", getenv(UCSD_TOKEN_VARIABLE),
                                       getenv(UCSD_LAUNCHER_VARIABLE) ?: "0");
    }
    record->cause.name = request->cause[0] != '\0' ? request->cause : NULL;
}

static void describe_network(ucsd_record_t *record, const ucsd_request_t *request)
{
    ucsd_rdma_add_port(record, &request->ports_at_start);
    if (request->endpoint.repeats > 0) {
        ucsd_list_add(&record->clues, &record->arena,
                      ucsd_record_text(record, "UCX has logged this error %lu times%s.",
                                       request->endpoint.repeats,
                                       record->mpi != NULL ? ", and no MPI call has completed. "
                                                             "Until one does, repeats are not shown"
                                                           : ""));
    }
}

static bool is_compared_with_other_ranks(const ucsd_request_t *request)
{
    return request->identity.in_job && request->kind != UCSD_INCIDENT_INTERRUPTED &&
           (request->is_heard || request->kind == UCSD_INCIDENT_SNAPSHOT ||
            request->config.report_dir[0] != '\0');
}

int ucsd_capture_incident(ucsd_record_t *record, const ucsd_request_t *request,
                          ucsd_process_space_t *process, ucsd_resolver_t *resolver,
                          ucsd_capture_t *capture)
{
    pid_t pid = request->identity.pid;
    int status = UCSD_REPORTER_DONE;

    describe_incident(record, request);
    if (request->has_stack) {
        *capture = ucsd_capture_begin(record, NULL, NULL, pid);
        capture_from_request(capture, request, resolver);
    } else if (process != NULL) {
        *capture = ucsd_capture_begin(record, &process->space, &process->mappings, pid);
        capture->wants_modules = is_compared_with_other_ranks(request);
        status = capture_from_memory(capture, request, process, resolver);
    } else {
        status = UCSD_REPORTER_NEEDS_STACK;
    }
    if (status != UCSD_REPORTER_DONE) {
        return status;
    }

    capture->wants_binding = request->identity.size != 1;
    if (request->subject != 0) {
        show_waiter_alone(record, request->subject);
    }
    if (request->exit_call[0] != '\0' || is_workers_exit(request)) {
        describe_exit(record, request);
    } else if (ucsd_record_called_mpi_abort(record) &&
               ucsd_trace_mpi_call(ucsd_record_trace(record), &record->arena) == NULL) {
        add_innermost_call(record, "MPI_Abort");
    }

    /* The layer cannot tell that a call was left by longjmp(), but the stack can. */
    if (request->mpi_call[0] != '\0' && record->kind == UCSD_VERDICT_CRASH &&
        ucsd_trace_mpi_call(ucsd_record_trace(record), &record->arena) != NULL) {
        ucsd_list_add(&record->clues, &record->arena,
                      ucsd_record_text(record, "The call was %.*s.", (int)sizeof(request->mpi_call),
                                       request->mpi_call));
        record->has_bad_mpi_argument = request->has_bad_mpi_argument;
    }
    if (request->is_network_error) {
        describe_network(record, request);
    }
    if (request->writes_core) {
        record->core = ucsd_predict_core(record);
    }
    if (record->signal == NULL) {
        drop_ucx_plumbing(ucsd_record_trace(record));
    }
    return UCSD_REPORTER_DONE;
}
