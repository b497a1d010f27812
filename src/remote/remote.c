/* Reading a process that is held. */
#include "remote/remote.h"

#include "unwind/walk.h"

#include <stdlib.h>

UCSD_EXPORT void ucsd_remote_destroy(ucsd_remote_t *remote)
{
    if (remote == NULL) {
        return;
    }
    ucsd_remote_resume(remote);
    if (remote->process == &remote->own_process) {
        ucsd_process_space_release(remote->process);
    }
    ucsd_vector_release(&remote->threads);
    free(remote);
}

UCSD_EXPORT ucsd_space_t *ucsd_remote_space(ucsd_remote_t *remote)
{
    return &remote->process->space;
}

UCSD_EXPORT size_t ucsd_remote_thread_count(const ucsd_remote_t *remote)
{
    return remote->threads.count;
}

UCSD_EXPORT ucsd_thread_t *ucsd_remote_thread(ucsd_remote_t *remote, size_t index)
{
    return index < remote->threads.count ? ucsd_vector_at(&remote->threads, index) : NULL;
}

UCSD_EXPORT pid_t ucsd_thread_id(const ucsd_thread_t *thread)
{
    return thread->tid;
}

UCSD_EXPORT ucs_status_t ucsd_thread_register(const ucsd_thread_t *thread, unsigned reg,
                                              uint64_t *value_p)
{
    if (!thread->has_registers || reg >= UCSD_REG_COUNT) {
        return thread->has_registers ? UCS_ERR_INVALID_PARAM : UCS_ERR_TIMED_OUT;
    }
    if (!ucsd_regs_knows(&thread->regs, reg)) {
        return UCS_ERR_NO_ELEM;
    }
    *value_p = thread->regs.value[reg];
    return UCS_OK;
}

UCSD_EXPORT ucs_status_t ucsd_thread_fp_register(const ucsd_thread_t *thread, unsigned reg,
                                                 uint8_t value[16])
{
    if (!thread->has_registers) {
        return UCS_ERR_TIMED_OUT;
    }
    if (!ucsd_arch_fp_register(&thread->fp_regs, reg, value)) {
        return UCS_ERR_INVALID_PARAM;
    }
    return thread->is_left_alone ? UCS_ERR_NO_ELEM : UCS_OK;
}

UCSD_EXPORT ucs_status_t ucsd_cursor_init_thread(ucsd_cursor_t *cursor, const ucsd_thread_t *thread)
{
    if (!thread->has_registers) {
        return UCS_ERR_TIMED_OUT;
    }
    ucsd_walk_init((ucsd_walk_t *)cursor, ucsd_remote_space(thread->remote), &thread->regs);
    return UCS_OK;
}
