#include "remote/remote.h"

#include "unwind/walk.h"

#include <stdlib.h>

/* A thread in uninterruptible sleep, as on a dead file server, may never stop. */
#define STOP_PATIENCE (2 * UCSD_SECOND)

typedef struct {
    ucsd_remote_t *remote;
    pid_t only;
    pid_t skipped;
    ucs_status_t status;
} stopper_t;

static void stop_thread(pid_t tid, void *arg)
{
    stopper_t *stopper = arg;
    ucsd_remote_t *remote = stopper->remote;

    if (stopper->status != UCS_OK || tid == stopper->skipped ||
        (stopper->only != UCSD_ALL_THREADS && tid != stopper->only)) {
        return;
    }
    for (size_t i = remote->threads.count; i-- > 0;) {
        if (ucsd_remote_thread(remote, i)->tid == tid) {
            return;
        }
    }

    ucsd_thread_t *thread =
        ucsd_vector_push(&remote->threads, &(ucsd_thread_t){.remote = remote, .tid = tid});
    ucs_status_t status = thread != NULL ? ucsd_os.stop(remote->pid, thread) : UCS_ERR_NO_MEMORY;
    if (status != UCS_OK && status != UCS_ERR_NO_ELEM) {
        stopper->status = status;
    }
}

static void await_threads(stopper_t *stopper, size_t first, ucsd_time_t deadline)
{
    ucsd_remote_t *remote = stopper->remote;

    for (size_t i = first; i < remote->threads.count; i++) {
        ucsd_thread_t *thread = ucsd_remote_thread(remote, i);
        ucs_status_t status =
            thread->is_held ? ucsd_os.await(remote->pid, thread, deadline) : UCS_OK;

        if (status == UCS_ERR_NO_ELEM) {
            thread->is_held = false;
        } else if (status == UCS_ERR_UNSUPPORTED) {
            stopper->status = status;
        }
    }
}

static void forget_ended_threads(ucsd_remote_t *remote)
{
    ucsd_thread_t *threads = remote->threads.items;
    size_t kept = 0;

    for (size_t i = 0; i < remote->threads.count; i++) {
        if (threads[i].is_held) {
            threads[kept++] = threads[i];
        }
    }
    remote->threads.count = kept;
}

static ucs_status_t stop_threads(pid_t pid, pid_t only, pid_t skipped, ucsd_remote_t **remote_p)
{
    UCSD_AUTO(ucsd_remote_cleanup) ucsd_remote_t *remote = calloc(1, sizeof(*remote));
    stopper_t stopper = {remote, only, skipped, UCS_OK};
    ucsd_time_t deadline = ucsd_deadline(STOP_PATIENCE);
    size_t known;

    if (remote == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    remote->pid = pid;
    remote->threads = UCSD_VECTOR_OF(ucsd_thread_t);

    /* Until a thread has stopped it can start others, so list them again until none is new. */
    do {
        known = remote->threads.count;
        if (pid <= 0 || !ucsd_os.for_each_thread(pid, stop_thread, &stopper)) {
            stopper.status = UCS_ERR_NO_ELEM;
        }
        await_threads(&stopper, known, deadline);
    } while (stopper.status == UCS_OK && remote->threads.count > known && ucsd_now() < deadline);

    forget_ended_threads(remote);
    if (stopper.status == UCS_OK) {
        *remote_p = UCSD_TAKE(remote);
    }
    return stopper.status;
}

ucs_status_t ucsd_remote_stop_others(pid_t pid, pid_t skipped, ucsd_remote_t **remote_p)
{
    return stop_threads(pid, UCSD_ALL_THREADS, skipped, remote_p);
}

UCSD_EXPORT ucs_status_t ucsd_remote_attach(pid_t pid, pid_t tid, ucsd_remote_t **remote_p)
{
    UCSD_AUTO(ucsd_remote_cleanup) ucsd_remote_t *remote = NULL;

    ucs_status_t status = stop_threads(pid, tid, 0, &remote);
    if (status != UCS_OK || remote->threads.count == 0) {
        return status != UCS_OK ? status : UCS_ERR_NO_ELEM;
    }

    /* Not by the pid: once the main thread has ended, its folder shows no memory. */
    pid_t live = ucsd_remote_thread(remote, 0)->tid;
    remote->has_space = true;
    status = ucsd_process_space_init(&remote->process, live, ucsd_os.open_files(live));
    if (status == UCS_OK) {
        *remote_p = UCSD_TAKE(remote);
    }
    return status;
}

UCSD_EXPORT void ucsd_remote_resume(ucsd_remote_t *remote)
{
    for (size_t i = 0; i < remote->threads.count; i++) {
        ucsd_thread_t *thread = ucsd_remote_thread(remote, i);
        if (thread->is_held) {
            ucsd_os.resume(remote->pid, thread);
        }
    }
    remote->process.pages = NULL;
}

UCSD_EXPORT void ucsd_remote_destroy(ucsd_remote_t *remote)
{
    if (remote == NULL) {
        return;
    }
    ucsd_remote_resume(remote);
    if (remote->has_space) {
        ucsd_process_space_release(&remote->process);
    }
    ucsd_vector_release(&remote->threads);
    free(remote);
}

UCSD_EXPORT ucsd_space_t *ucsd_remote_space(ucsd_remote_t *remote)
{
    return &remote->process.space;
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
    *value_p = thread->regs.value[reg];
    return UCS_OK;
}

UCSD_EXPORT ucs_status_t ucsd_thread_fp_register(const ucsd_thread_t *thread, unsigned reg,
                                                 uint8_t value[16])
{
    if (!thread->has_registers) {
        return UCS_ERR_TIMED_OUT;
    }
    return ucsd_arch_fp_register(&thread->fp_regs, reg, value) ? UCS_OK : UCS_ERR_INVALID_PARAM;
}

UCSD_EXPORT ucs_status_t ucsd_cursor_init_thread(ucsd_cursor_t *cursor, const ucsd_thread_t *thread)
{
    if (!thread->has_registers) {
        return UCS_ERR_TIMED_OUT;
    }
    ucsd_walk_init((ucsd_walk_t *)cursor, ucsd_remote_space(thread->remote), &thread->regs);
    return UCS_OK;
}
