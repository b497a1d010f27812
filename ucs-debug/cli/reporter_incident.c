/* From a request to a record, and from there to stderr, a file and mail. */
#include "analyze/rules/causes.h"
#include "base/tasks.h"
#include "capture/capture.h"
#include "capture/role.h"
#include "cli/reporter.h"
#include "model/fold.h"
#include "model/save.h"
#include "model/trace.h"
#include "protocol/environment.h"
#include "protocol/marks.h"
#include "remote/remote.h"
#include "render/mail.h"
#include "render/process_text.h"
#include "signal/spawn.h"

#include <stdlib.h>

static void capture_context(ucsd_capture_t *capture, pid_t tid, uint64_t context)
{
    ucsd_regs_t regs;
    bool is_readable = context != 0 && ucsd_arch_regs_read_context(capture->space, context, &regs);

    ucsd_capture_thread(capture, tid, is_readable ? &regs : NULL);
}

static bool capture_other_threads(ucsd_capture_t *capture, const ucsd_request_t *request)
{
    UCSD_AUTO(ucsd_remote_cleanup) ucsd_remote_t *remote = NULL;

    if (request->has_threads) {
        for (size_t i = 0; i < request->thread_count; i++) {
            capture_context(capture, request->threads[i].tid, request->threads[i].context);
        }
        if (request->thread_count == UCSD_THREADS_MAX) {
            ucsd_record_note(capture->record, "Only the first %d other threads are shown",
                             UCSD_THREADS_MAX);
        }
        return true;
    }

    /* For a healthy process ptrace is the gentler way, since a signal cuts sleeps short. */
    if (ucsd_remote_stop_others(request->identity.pid, request->tid, &remote) != UCS_OK) {
        return false;
    }
    ucsd_capture_remote(capture, remote);
    return true;
}

/* The watchdog's thread has asked, but the one that waits is what matters. */
static void show_waiter_alone(ucsd_record_t *record, pid_t waiter)
{
    for (size_t i = 1; i < record->threads.count; i++) {
        if (ucsd_record_thread(record, i)->tid == waiter) {
            *ucsd_record_thread(record, 0) = *ucsd_record_thread(record, i);
            record->threads.count = 1;
        }
    }
}

static int capture_threads(ucsd_record_t *record, const ucsd_request_t *request,
                           ucsd_process_space_t *process, ucsd_resolver_t *resolver)
{
    ucsd_capture_t capture = ucsd_capture_begin(record, &process->space);
    bool is_write;

    capture_context(&capture, request->tid, request->context);
    if (record->threads.count == 0 || ucsd_record_thread(record, 0)->regs.known == 0) {
        ucsd_capture_finish(&capture, NULL);
        return UCSD_REPORTER_NEEDS_STACK;
    }
    if (ucsd_request_wants_all_threads(request) && !capture_other_threads(&capture, request)) {
        ucsd_capture_finish(&capture, NULL);
        return UCSD_REPORTER_NEEDS_THREADS;
    }
    ucsd_capture_mpi(&capture, &process->mappings);
    if (request->identity.in_job && (request->is_heard || request->kind == UCSD_INCIDENT_SNAPSHOT ||
                                     request->config.report_dir[0] != '\0')) {
        ucsd_capture_modules(&capture, &process->mappings);
    }
    ucsd_capture_finish(&capture, resolver);
    if (request->kind == UCSD_INCIDENT_HANG) {
        show_waiter_alone(record, request->subject);
    }

    if (ucsd_arch_fault_was_write(&process->space, request->context, &is_write)) {
        record->access = is_write ? "write" : "read";
    }
    record->mappings = &process->mappings;
    return UCSD_REPORTER_DONE;
}

static int take_sent_stack(ucsd_record_t *record, const ucsd_request_t *request,
                           ucsd_resolver_t *resolver)
{
    ucsd_thread_record_t thread = {.tid = request->tid,
                                   .trace = ucsd_resolve(resolver, &request->stack, NULL)};

    if (ucsd_request_wants_all_threads(request)) {
        ucsd_record_note(
            record, "Other threads are not shown: this process does not let its memory be read");
    }
    return ucsd_vector_push(&record->threads, &thread) != NULL ? UCSD_REPORTER_DONE : EXIT_FAILURE;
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

static void fold_mpi(ucsd_record_t *record, const ucsd_request_t *request)
{
    ucsd_trace_t *trace = ucsd_record_trace(record);

    if (request->config.report_detail != UCSD_DETAIL_FULL) {
        ucsd_trace_fold(trace, &record->arena);
    }
    if (trace->count > 0 && trace->frames->is_folded && record->wait != NULL &&
        !ucsd_starts_with(trace->frames->function ?: "", "MPI_")) {
        trace->frames->function = record->wait->call;
    }
}

static ucsd_role_t find_role(ucsd_record_t *record)
{
    ucsd_role_facts_t facts = {record->identity, record->forked_from, false,
                               getenv(UCSD_LAUNCHER_VARIABLE) != NULL};

    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread,
                   record->mpi != NULL ? &record->mpi->threads : &(ucsd_list_t){0}) {
        facts.has_called_mpi |= syscall(SYS_tgkill, record->identity.pid, thread->tid, 0) == 0;
    }

    ucsd_role_t role = record->identity.in_job || record->job != NULL || record->forked_from != 0
                           ? ucsd_find_role(&facts, &record->child_of)
                           : UCSD_ROLE_ALONE;
    if (role == UCSD_ROLE_CHILD) {
        record->mpi = NULL;
    } else {
        record->forked_from = 0;
    }
    return role;
}

static void describe_incident(ucsd_record_t *record, const ucsd_request_t *request,
                              ucsd_space_t *space)
{
    static const ucsd_verdict_kind_t kinds[] = {[UCSD_INCIDENT_SIGNAL] = UCSD_VERDICT_CRASH,
                                                [UCSD_INCIDENT_ERROR] = UCSD_VERDICT_CRASH,
                                                [UCSD_INCIDENT_NETWORK] = UCSD_VERDICT_NETWORK,
                                                [UCSD_INCIDENT_MPI_ERROR] = UCSD_VERDICT_MPI_ERROR,
                                                [UCSD_INCIDENT_HANG] = UCSD_VERDICT_HANG,
                                                [UCSD_INCIDENT_SNAPSHOT] = UCSD_VERDICT_NONE};
    char headline[UCSD_LINE_MAX];
    ucsd_text_t text = ucsd_text_init(headline, sizeof(headline));
    bool is_signal = request->kind == UCSD_INCIDENT_SIGNAL || request->kind == UCSD_INCIDENT_DUMP;

    ucsd_request_headline(request, &text);
    record->headline = ucsd_record_text(record, "%s", headline);
    record->identity = request->identity;
    record->forked_from = request->forked_from;
    record->signal = is_signal ? &request->info : NULL;
    record->message = request->message[0] != '\0' ? request->message : NULL;
    record->ucx_messages = request->ucx_messages;
    record->ucx_message_count = request->ucx_message_count;
    record->kind = kinds[request->kind];
    record->endpoint = request->kind == UCSD_INCIDENT_NETWORK ? &request->endpoint : NULL;
    if (getenv(UCSD_TOKEN_VARIABLE) != NULL) {
        record->job = ucsd_record_text(record, "%s.%s", getenv(UCSD_TOKEN_VARIABLE),
                                       getenv(UCSD_LAUNCHER_VARIABLE) ?: "0");
    }
    if (!is_signal) {
        drop_ucx_plumbing(ucsd_record_trace(record));
    }
    ucsd_capture_describe(record);
    record->cause.name = request->cause[0] != '\0' ? request->cause : NULL;
    ucsd_find_cause(&(ucsd_evidence_t){record, record->mappings != NULL ? space : NULL, true});
    if (request->kind == UCSD_INCIDENT_MPI_ERROR || request->kind == UCSD_INCIDENT_HANG) {
        fold_mpi(record, request);
    }
    ucsd_note_missing_lines(record);
}

typedef struct {
    pid_t tid;
    int seen;
    int number;
} numbering_t;

static void number_thread(pid_t tid, void *arg)
{
    numbering_t *numbering = arg;

    numbering->seen++;
    numbering->number = tid == numbering->tid ? numbering->seen : numbering->number;
}

static void respond(const ucsd_record_t *record, const ucsd_request_t *request)
{
    const ucsd_frame_t *frame = ucsd_trace_focus(ucsd_record_trace(record));
    numbering_t numbering = {.tid = request->tid};

    ucsd_for_each_task(request->identity.pid, number_thread, &numbering);

    ucsd_focus_t focus = {.has_printed = true,
                          .thread_number = numbering.number,
                          .frame_address = frame != NULL ? frame->cfa : 0};
    ucsd_write_all(UCSD_FD_RESPONSE, &focus, sizeof(focus));
}

static void publish(ucsd_record_t *record, const ucsd_request_t *request)
{
    const ucsd_config_t *config = &request->config;
    ucsd_output_t output = ucsd_identity_output(&request->identity);
    ucsd_role_t role = find_role(record);

    output.is_stuck = request->is_stderr_stuck;
    if (request->prints) {
        ucsd_print_record(&output, record, config->report_detail);
        if (config->report_detail != UCSD_DETAIL_BRIEF) {
            ucsd_print_notes(&output, record);
        }
    }

    /* What follows may stall, and raw frames after a good report would only be noise. */
    respond(record, request);
    if (record->identity.size != 1 || !ucsd_is_unbound(record->identity.pid)) {
        record->binding = ucsd_binding_of(record->identity.pid, &record->arena);
    }
    if (request->prints && config->report_detail != UCSD_DETAIL_BRIEF) {
        ucsd_print_binding(&output, record);
    }
    if (record->kind != UCSD_VERDICT_NONE && config->report_dir[0] != '\0') {
        ucsd_save_record(record, config->report_dir, &output);
    }
    if (record->kind != UCSD_VERDICT_NONE && config->mail_to[0] != '\0') {
        ucsd_mail_record(record, config, &output);
    }
    if (request->kind == UCSD_INCIDENT_SNAPSHOT) {
        ucsd_offer_snapshot(record);
    } else if (record->kind != UCSD_VERDICT_NONE && request->is_heard && record->forked_from == 0) {
        ucsd_tell_run(record, request, role, &output);
    }
}

int ucsd_report_incident(const ucsd_request_t *request)
{
    UCSD_AUTO(ucsd_resolver_release)
    ucsd_resolver_t resolver = {.config = &request->config,
                                .executable = UCSD_FD_EXECUTABLE,
                                .is_raw = request->kind == UCSD_INCIDENT_SNAPSHOT};
    UCSD_AUTO(ucsd_process_space_release) ucsd_process_space_t process;
    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;
    ucsd_process_files_t files = {UCSD_FD_MEMORY, UCSD_FD_MAPS, UCSD_FD_EXECUTABLE};
    int status = UCSD_REPORTER_NEEDS_STACK;

    ucsd_record_init(&record);
    bool has_memory = ucsd_process_space_init(&process, request->identity.pid, files) == UCS_OK;
    if (request->has_stack) {
        status = take_sent_stack(&record, request, &resolver);
    } else if (has_memory) {
        status = capture_threads(&record, request, &process, &resolver);
    }
    if (status == UCSD_REPORTER_DONE) {
        describe_incident(&record, request, &process.space);
        publish(&record, request);
    }
    return status;
}
