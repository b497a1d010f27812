#include "capture/capture.h"

#include "capture/processes.h"
#include "capture/python/probe.h"
#include "model/trace.h"
#include "remote/remote.h"

/* Large, but only the pages that a walk touches take memory. */
typedef struct {
    ucsd_stack_t stack;
    ucsd_regs_t frame_regs[UCSD_STACK_FRAMES_MAX];
} walked_t;

ucsd_capture_t ucsd_capture_begin(ucsd_record_t *record, ucsd_space_t *space,
                                  const ucsd_vector_t *mappings, pid_t pid)
{
    record->mappings = mappings;
    return (ucsd_capture_t){.record = record,
                            .space = space,
                            .pid = pid,
                            .python = UCSD_NEW(&record->arena, ucsd_python_reading_t),
                            .walks = UCSD_VECTOR_OF(walked_t *)};
}

void ucsd_capture_thread(ucsd_capture_t *capture, pid_t tid, const ucsd_regs_t *regs)
{
    ucsd_thread_record_t thread = {.tid = tid, .trace.end = UCSD_STEP_ERROR};
    walked_t *walked = regs != NULL ? ucsd_pages_alloc(sizeof(*walked)) : NULL;

    if (walked != NULL) {
        thread.regs = *regs;
        ucsd_stack_capture_with_regs(&walked->stack, capture->space, regs, walked->frame_regs);
    } else if (regs != NULL) {
        ucsd_record_note(capture->record, "There was no memory for the stack of thread %d", tid);
    }
    ucsd_checked(ucsd_vector_push(&capture->walks, &walked));
    ucsd_checked(ucsd_vector_push(&capture->record->threads, &thread));
}

void ucsd_capture_fp_regs(ucsd_capture_t *capture, const ucsd_kernel_fp_regs_t *fp_regs)
{
    ucsd_record_t *record = capture->record;

    ucsd_record_thread(record, record->threads.count - 1)->fp_regs =
        ucsd_arena_copy(&record->arena, fp_regs, sizeof(*fp_regs));
}

void ucsd_capture_remote(ucsd_capture_t *capture, ucsd_remote_t *remote)
{
    capture->remote = remote;
    for (size_t i = 0; i < ucsd_remote_thread_count(remote); i++) {
        const ucsd_thread_t *thread = ucsd_remote_thread(remote, i);
        ucsd_capture_thread(capture, thread->tid, thread->has_registers ? &thread->regs : NULL);
        if (thread->has_registers && thread->regs.known == UCSD_BIT(UCSD_REG_COUNT) - 1) {
            ucsd_capture_fp_regs(capture, &thread->fp_regs);
        }
    }
}

static void resume(ucsd_capture_t *capture)
{
    if (capture->remote != NULL) {
        ucsd_remote_resume(UCSD_TAKE(capture->remote));
    }
}

static void name_frames(ucsd_capture_t *capture)
{
    ucsd_run_probes(capture, UCSD_PROBE_RESUMED);
    for (size_t i = 0; i < capture->walks.count; i++) {
        walked_t *walked = *(walked_t **)ucsd_vector_at(&capture->walks, i);

        if (walked != NULL) {
            ucsd_record_thread(capture->record, i)->trace = ucsd_resolve_with_regs(
                capture->resolver, &walked->stack, walked->frame_regs, capture->space);
            ucsd_pages_free(walked, sizeof(*walked));
        }
    }
    ucsd_vector_release(&capture->walks);
    ucsd_run_probes(capture, UCSD_PROBE_NAMED);
}

void ucsd_capture_finish(ucsd_capture_t *capture, ucsd_resolver_t *resolver)
{
    capture->resolver = resolver;
    ucsd_run_probes(capture, UCSD_PROBE_HELD);
    capture->has_others_running = capture->remote != NULL;
    resume(capture);
    name_frames(capture);
}

/* Ctrl-Z must not leave the process stopped for as long as we are. */
static void allow_suspension(bool is_allowed)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTSTP);
    sigprocmask(is_allowed ? SIG_UNBLOCK : SIG_BLOCK, &signals, NULL);
}

/* Values must be read while the process is held, and so must the names that lead to them. */
static ucs_status_t capture_once(ucsd_record_t *record, pid_t pid, ucsd_resolver_t *resolver,
                                 bool reads_values, ucsd_remote_t **remote_p)
{
    static const char *const our_library[] = {UCSD_LIBRARY_NAME, NULL};

    record->is_stopped = ucsd_process_state(pid, NULL) == 'T';
    allow_suspension(false);

    ucs_status_t status = ucsd_remote_attach(pid, UCSD_ALL_THREADS, remote_p);

    /* Such a process would be asked with a signal next, which cuts its sleeps short. */
    if (status == UCS_ERR_REJECTED && ucsd_process_has_loaded(pid, our_library)) {
        status = ucsd_remote_hold(pid, UCSD_ALL_THREADS, true, remote_p);
    }
    if (status != UCS_OK) {
        allow_suspension(true);
        return status;
    }

    ucsd_process_space_t *process = (*remote_p)->process;
    ucsd_capture_t capture = ucsd_capture_begin(record, &process->space, &process->mappings, pid);

    capture.resolver = resolver;
    capture.wants_modules = true;
    ucsd_capture_remote(&capture, *remote_p);
    ucsd_run_probes(&capture, UCSD_PROBE_HELD);
    if (reads_values) {
        name_frames(&capture);
    }
    resume(&capture);
    allow_suspension(true);
    if (!reads_values) {
        capture.has_moved_on = true;
        name_frames(&capture);
    }
    ucsd_run_probes(&capture, UCSD_PROBE_LAST);
    return UCS_OK;
}

/* Opening the debug information may take seconds, for which the process must not be held. */
static void open_files_first(pid_t pid, ucsd_resolver_t *resolver)
{
    UCSD_AUTO(ucsd_remote_cleanup) ucsd_remote_t *remote = NULL;
    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;

    ucsd_record_init(&record);
    if (capture_once(&record, pid, resolver, false, &remote) != UCS_OK) {
        return;
    }

    const ucsd_trace_t *trace = ucsd_record_trace(&record);
    for (size_t i = 0; i < trace->count; i++) {
        ucsd_binary_t *binary = ucsd_resolver_binary(resolver, trace->frames[i].module);

        if (binary != NULL && ucsd_module_is_users(trace->frames[i].module)) {
            ucsd_binary_variables(binary);
        }
    }
}

ucs_status_t ucsd_capture_process(ucsd_record_t *record, pid_t pid, ucsd_resolver_t *resolver,
                                  ucsd_remote_t **remote_p)
{
    bool reads_values = !resolver->is_raw && resolver->config->report_variables;

    if (reads_values && resolver->modules == NULL) {
        open_files_first(pid, resolver);
    }
    return capture_once(record, pid, resolver, reads_values, remote_p);
}
