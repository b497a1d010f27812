#include "capture/capture.h"

#include "capture/probes/mpi_wait.h"
#include "capture/proc.h"
#include "capture/processes.h"
#include "remote/remote.h"
#include "unwind/module.h"

ucsd_capture_t ucsd_capture_begin(ucsd_record_t *record, ucsd_space_t *space)
{
    return (ucsd_capture_t){record, space, UCSD_VECTOR_OF(ucsd_stack_t *)};
}

void ucsd_capture_thread(ucsd_capture_t *capture, pid_t tid, const ucsd_regs_t *regs)
{
    ucsd_thread_record_t thread = {.tid = tid, .trace.end = UCSD_STEP_ERROR};
    ucsd_stack_t *stack = regs != NULL ? ucsd_pages_alloc(sizeof(*stack)) : NULL;

    if (stack != NULL) {
        thread.regs = *regs;
        ucsd_stack_capture(stack, capture->space, regs);
    }
    if (ucsd_vector_push(&capture->stacks, &stack) == NULL) {
        ucsd_pages_free(stack, sizeof(*stack));
    } else if (ucsd_vector_push(&capture->record->threads, &thread) == NULL) {
        capture->stacks.count--;
        ucsd_pages_free(stack, sizeof(*stack));
    }
}

void ucsd_capture_remote(ucsd_capture_t *capture, ucsd_remote_t *remote)
{
    for (size_t i = 0; i < ucsd_remote_thread_count(remote); i++) {
        const ucsd_thread_t *thread = ucsd_remote_thread(remote, i);
        ucsd_capture_thread(capture, thread->tid, thread->has_registers ? &thread->regs : NULL);
    }
}

void ucsd_capture_mpi(ucsd_capture_t *capture, const ucsd_vector_t *mappings)
{
    capture->record->mpi = ucsd_mpi_view_read(capture->space, mappings, &capture->record->arena);
}

void ucsd_capture_modules(ucsd_capture_t *capture, const ucsd_vector_t *mappings)
{
    ucsd_arena_t *arena = &capture->record->arena;
    const ucsd_module_t *previous = NULL;

    for (size_t i = 0; i < mappings->count; i++) {
        const ucsd_kept_mapping_t *mapping = ucsd_vector_at(mappings, i);
        const ucsd_module_t *module = mapping->is_executable && mapping->path[0] == '/'
                                          ? ucsd_module_at(capture->space, mapping->range.start)
                                          : NULL;

        if (module != NULL && module != previous && module->build_id[0] != '\0') {
            ucsd_module_record_t *kept = UCSD_NEW(arena, ucsd_module_record_t);

            kept->path = ucsd_keep(arena, module->path);
            kept->build_id = ucsd_keep(arena, module->build_id);
            ucsd_list_add(&capture->record->modules, arena, kept);
            previous = module;
        }
    }
}

void ucsd_capture_finish(ucsd_capture_t *capture, ucsd_resolver_t *resolver)
{
    for (size_t i = 0; i < capture->stacks.count; i++) {
        ucsd_stack_t *stack = *(ucsd_stack_t **)ucsd_vector_at(&capture->stacks, i);

        if (stack != NULL && resolver != NULL) {
            ucsd_record_thread(capture->record, i)->trace =
                ucsd_resolve(resolver, stack, capture->space);
        }
        ucsd_pages_free(stack, sizeof(*stack));
    }
    ucsd_vector_release(&capture->stacks);
    if (resolver != NULL && capture->record->mpi != NULL) {
        ucsd_choose_wait(capture->record);
    }
}

void ucsd_capture_describe(ucsd_record_t *record)
{
    record->time = ucsd_wall_time();
    for (size_t i = 0; i < record->threads.count; i++) {
        ucsd_thread_record_t *thread = ucsd_record_thread(record, i);

        thread->name = ucsd_proc_thread_name(&record->arena, thread->tid);
        if (i == 0) {
            record->executable = ucsd_proc_link(&record->arena, thread->tid, "exe");
            record->directory = ucsd_proc_link(&record->arena, thread->tid, "cwd");
        }
    }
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
    record->is_stopped = ucsd_process_state(pid, NULL) == 'T';
    allow_suspension(false);

    ucs_status_t status = ucsd_remote_attach(pid, UCSD_ALL_THREADS, remote_p);
    if (status != UCS_OK) {
        allow_suspension(true);
        return status;
    }

    ucsd_capture_t capture = ucsd_capture_begin(record, ucsd_remote_space(*remote_p));
    record->mappings = &(*remote_p)->process.mappings;
    ucsd_capture_remote(&capture, *remote_p);
    ucsd_capture_mpi(&capture, record->mappings);
    ucsd_remote_resume(*remote_p);
    allow_suspension(true);

    ucsd_capture_modules(&capture, record->mappings);
    ucsd_capture_finish(&capture, resolver);
    ucsd_capture_describe(record);
    record->binding = ucsd_is_unbound(pid) ? NULL : ucsd_binding_of(pid, &record->arena);
    return UCS_OK;
}
