#include "report/capture.h"

#include "inspect/proc.h"
#include "remote/remote.h"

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
}

void ucsd_capture_describe(ucsd_record_t *record)
{
    for (size_t i = 0; i < record->threads.count; i++) {
        ucsd_thread_record_t *thread = ucsd_record_thread(record, i);

        thread->name = ucsd_proc_thread_name(&record->arena, thread->tid);
        if (i == 0) {
            record->executable = ucsd_proc_link(&record->arena, thread->tid, "exe");
            record->directory = ucsd_proc_link(&record->arena, thread->tid, "cwd");
        }
    }
}
