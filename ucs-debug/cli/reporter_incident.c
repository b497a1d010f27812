/* From a request to a record, and from there to stderr, a file and mail. */
#include "analyze/causes.h"
#include "base/tasks.h"
#include "capture/incident.h"
#include "capture/role.h"
#include "cli/reporter.h"
#include "model/fold.h"
#include "model/openmp.h"
#include "model/save.h"
#include "model/trace.h"
#include "protocol/environment.h"
#include "protocol/marks.h"
#include "render/mail.h"
#include "render/process_text.h"
#include "signal/spawn.h"

#include <stdlib.h>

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

static void explain(ucsd_record_t *record, const ucsd_request_t *request, ucsd_space_t *space)
{
    ucsd_find_cause(
        &(ucsd_evidence_t){record, space, UCSD_SOURCE_LIVE, request->config.report_variables});
    ucsd_record_join_parallel_region(record);
    if (request->kind == UCSD_INCIDENT_MPI_ERROR || request->kind == UCSD_INCIDENT_HANG ||
        request->kind == UCSD_INCIDENT_EXIT) {
        fold_mpi(record, request);
    }

    /* `run` says that once for the whole job. */
    if (!request->is_heard || !request->identity.in_job) {
        ucsd_note_missing_lines(record);
    }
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

/* That a process may run anywhere is the usual case, and no news. */
static bool is_binding_shown(const ucsd_record_t *record, ucsd_detail_t detail)
{
    return detail == UCSD_DETAIL_FULL ||
           (detail == UCSD_DETAIL_NORMAL && record->binding != NULL && record->binding->is_bound);
}

static void publish(const ucsd_capture_t *capture, const ucsd_request_t *request)
{
    ucsd_record_t *record = capture->record;
    const ucsd_config_t *config = &request->config;
    ucsd_output_t output = ucsd_identity_output(&request->identity);
    ucsd_role_t role = find_role(record);

    output.is_stuck = request->is_stderr_stuck;
    if (request->prints) {
        UCSD_FOR_EACH (const char, clue, &record->clues) {
            ucsd_output_line(&output, "%s", clue);
        }
        ucsd_print_incident(&output, record, config->report_detail);
        if (config->report_detail != UCSD_DETAIL_BRIEF) {
            ucsd_print_notes(&output, record);
        }
    }

    /* What follows may stall, and raw frames after a good report would only be noise. */
    respond(record, request);
    ucsd_run_probes(capture, UCSD_PROBE_LAST);
    if (request->prints && is_binding_shown(record, config->report_detail)) {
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
    } else if (record->kind != UCSD_VERDICT_NONE && request->is_heard) {
        ucsd_tell_run(record, request, role, &output);
    }
}

/* Many ranks may end so at once, and `run` decides whether anything is to be said or saved. */
static void pass_to_run(ucsd_record_t *record, const ucsd_request_t *request)
{
    ucsd_output_t output = ucsd_identity_output(&request->identity);
    ucsd_role_t role = find_role(record);

    if (role != UCSD_ROLE_CHILD && role != UCSD_ROLE_HELPER) {
        ucsd_tell_run(record, request, role, &output);
    }
}

int ucsd_report_incident(const ucsd_request_t *request)
{
    bool is_interrupted = request->kind == UCSD_INCIDENT_INTERRUPTED;
    UCSD_AUTO(ucsd_resolver_release)
    ucsd_resolver_t resolver = {.config = &request->config,
                                .executable = UCSD_FD_EXECUTABLE,
                                .is_raw =
                                    request->kind == UCSD_INCIDENT_SNAPSHOT || is_interrupted};
    UCSD_AUTO(ucsd_process_space_release) ucsd_process_space_t process;
    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;
    ucsd_process_files_t files = {UCSD_FD_MEMORY, UCSD_FD_MAPS, UCSD_FD_EXECUTABLE};
    ucsd_capture_t capture;

    ucsd_record_init(&record);
    bool has_memory = ucsd_process_space_init(&process, request->identity.pid, files) == UCS_OK;
    int status =
        ucsd_capture_incident(&record, request, has_memory ? &process : NULL, &resolver, &capture);
    if (status == UCSD_REPORTER_DONE && is_interrupted) {
        pass_to_run(&record, request);
    } else if (status == UCSD_REPORTER_DONE) {
        explain(&record, request, capture.space);
        if (ucsd_is_exit_outside_mpi(request->cause)) {
            pass_to_run(&record, request);
        } else {
            publish(&capture, request);
        }
    }
    return status;
}
