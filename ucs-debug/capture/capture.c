#include "capture/capture.h"

#include "capture/processes.h"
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
    return (ucsd_capture_t){
        .record = record, .space = space, .pid = pid, .walks = UCSD_VECTOR_OF(walked_t *)};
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

void ucsd_capture_remote(ucsd_capture_t *capture, ucsd_remote_t *remote)
{
    capture->remote = remote;
    for (size_t i = 0; i < ucsd_remote_thread_count(remote); i++) {
        const ucsd_thread_t *thread = ucsd_remote_thread(remote, i);
        ucsd_capture_thread(capture, thread->tid, thread->has_registers ? &thread->regs : NULL);
    }
}

static void probe_and_resume(ucsd_capture_t *capture)
{
    ucsd_run_probes(capture, UCSD_PROBE_HELD);
    if (capture->remote != NULL) {
        ucsd_remote_resume(UCSD_TAKE(capture->remote));
    }
}

static void name_frames(ucsd_capture_t *capture, ucsd_resolver_t *resolver)
{
    ucsd_run_probes(capture, UCSD_PROBE_RESUMED);
    for (size_t i = 0; i < capture->walks.count; i++) {
        walked_t *walked = *(walked_t **)ucsd_vector_at(&capture->walks, i);

        if (walked != NULL) {
            ucsd_record_thread(capture->record, i)->trace = ucsd_resolve_with_regs(
                resolver, &walked->stack, walked->frame_regs, capture->space);
            ucsd_pages_free(walked, sizeof(*walked));
        }
    }
    ucsd_vector_release(&capture->walks);
    ucsd_run_probes(capture, UCSD_PROBE_NAMED);
}

void ucsd_capture_finish(ucsd_capture_t *capture, ucsd_resolver_t *resolver)
{
    probe_and_resume(capture);
    name_frames(capture, resolver);
}

/* Ctrl-Z must not leave the process stopped for as long as we are. */
static void allow_suspension(bool is_allowed)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTSTP);
    sigprocmask(is_allowed ? SIG_UNBLOCK : SIG_BLOCK, &signals, NULL);
}

ucs_status_t ucsd_capture_process(ucsd_record_t *record, pid_t pid, ucsd_resolver_t *resolver,
                                  ucsd_remote_t **remote_p)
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

    capture.wants_modules = true;
    ucsd_capture_remote(&capture, *remote_p);
    probe_and_resume(&capture);
    allow_suspension(true);
    name_frames(&capture, resolver);
    ucsd_run_probes(&capture, UCSD_PROBE_LAST);
    return UCS_OK;
}
