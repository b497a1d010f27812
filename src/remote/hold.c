/*
 * Holding a process so that it does not notice. A thread is stopped, unless it is blocked in a call
 * that a stop could disturb: that one is left alone, and its stack is copied while it sleeps.
 */
#include "remote/remote.h"
#include "unwind/frame_pointer.h"
#include "unwind/image.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* A thread that is about to enter an uninterruptible sleep may never stop. */
#define STOP_PATIENCE     (2 * UCSD_SECOND)
#define TRANSFER_PATIENCE (2 * UCSD_SECOND)

/* A running thread that sleeps now and then may be in a transfer, and is best caught asleep. */
#define AWAKE_GLANCES_MAX 3
#define WATCH_PATIENCE    (UCSD_SECOND / 10)

/* For copying the stack of a thread that keeps waking up. */
#define STRICT_ATTEMPTS 8
#define ATTEMPTS_MAX    32

typedef struct {
    ucsd_remote_t *remote;
    pid_t only;
    pid_t skipped;
    bool does_without_ptrace; /* for threads that are asleep */
    bool stops_nothing;       /* a thread that runs is then listed without its registers */
    ucs_status_t status;
} holder_t;

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

static void add_thread(pid_t tid, void *arg)
{
    holder_t *holder = arg;
    ucsd_remote_t *remote = holder->remote;

    if (tid == holder->skipped || (holder->only != UCSD_ALL_THREADS && tid != holder->only)) {
        return;
    }
    for (size_t i = remote->threads.count; i-- > 0;) {
        if (ucsd_remote_thread(remote, i)->tid == tid) {
            return;
        }
    }
    if (ucsd_vector_push(&remote->threads, &(ucsd_thread_t){.remote = remote, .tid = tid}) ==
        NULL) {
        holder->status = UCS_ERR_NO_MEMORY;
    }
}

static void stop(holder_t *holder, ucsd_thread_t *thread)
{
    ucs_status_t status = ucsd_os.stop(holder->remote->pid, thread);

    if (status == UCS_ERR_REJECTED && holder->does_without_ptrace &&
        thread->glance.activity == UCSD_THREAD_IDLE) {
        thread->is_left_alone = true;
    } else if (status != UCS_OK && status != UCS_ERR_NO_ELEM) {
        holder->status = status;
    }
}

static void await_stop(holder_t *holder, ucsd_thread_t *thread, ucsd_time_t deadline)
{
    ucs_status_t status =
        thread->is_held ? ucsd_os.await(holder->remote->pid, thread, deadline) : UCS_OK;

    if (status == UCS_ERR_NO_ELEM) {
        thread->is_held = false;
    } else if (status == UCS_ERR_UNSUPPORTED) {
        holder->status = status;
    }
}

/* Stop the thread or leave it alone. False if it takes another glance to tell which. */
static bool decide(holder_t *holder, ucsd_thread_t *thread, ucsd_time_t deadline)
{
    ucsd_glance_t glance = ucsd_os.glance(thread->tid);

    thread->awake_glances = glance.sleeps == thread->glance.sleeps ? thread->awake_glances + 1 : 1;
    thread->glance = glance;
    if (holder->stops_nothing) {
        thread->is_left_alone = true;
        return true;
    }
    if (glance.activity == UCSD_THREAD_RUNNING && thread->awake_glances < AWAKE_GLANCES_MAX &&
        ucsd_now() < deadline) {
        return false;
    }

    thread->is_left_alone = glance.activity == UCSD_THREAD_BLOCKED;
    if (!thread->is_left_alone) {
        stop(holder, thread);
    }
    return true;
}

static void settle(holder_t *holder, ucsd_thread_t *threads, size_t count)
{
    ucsd_time_t deadline = ucsd_deadline(WATCH_PATIENCE);

    for (bool is_settled = false; !is_settled;) {
        is_settled = true;
        for (size_t i = 0; i < count && holder->status == UCS_OK; i++) {
            if (!threads[i].is_held && !threads[i].is_left_alone) {
                is_settled &= decide(holder, &threads[i], deadline);
            }
        }
        if (!is_settled) {
            nap();
        }
    }

    deadline = ucsd_deadline(STOP_PATIENCE);
    for (size_t i = 0; i < count; i++) {
        await_stop(holder, &threads[i], deadline);
    }
}

/* Until a thread has stopped it can start others, so list them again until none is new. */
static void settle_all(holder_t *holder)
{
    ucsd_remote_t *remote = holder->remote;
    ucsd_time_t deadline = ucsd_deadline(STOP_PATIENCE);

    while (holder->status == UCS_OK && ucsd_now() < deadline) {
        size_t known = remote->threads.count;

        if (remote->pid <= 0 || !ucsd_os.for_each_thread(remote->pid, add_thread, holder)) {
            holder->status = UCS_ERR_NO_ELEM;
        }
        if (remote->threads.count == known) {
            break;
        }
        settle(holder, ucsd_remote_thread(remote, known), remote->threads.count - known);
    }
}

static void forget_ended_threads(ucsd_remote_t *remote)
{
    ucsd_thread_t *threads = remote->threads.items;
    size_t kept = 0;

    for (size_t i = 0; i < remote->threads.count; i++) {
        if (threads[i].is_held || threads[i].is_left_alone) {
            threads[kept++] = threads[i];
        }
    }
    remote->threads.count = kept;
}

/* The copy is true if the thread has not woken; or, less strictly, is in the same call again. */
static bool try_to_copy_stack(ucsd_process_space_t *process, ucsd_thread_t *thread, bool is_strict)
{
    const ucsd_glance_t *before = &thread->glance;
    ucsd_stack_copy_t copy = ucsd_stack_copy(process, before->regs.value[UCSD_REG_SP]);
    ucsd_glance_t after = ucsd_os.glance(thread->tid);
    bool is_true = after.activity == before->activity &&
                   memcmp(&after.regs, &before->regs, sizeof(after.regs)) == 0 &&
                   (after.sleeps == before->sleeps || !is_strict);

    if (!is_true || copy.bytes == NULL || ucsd_vector_push(&process->stacks, &copy) == NULL) {
        ucsd_stack_copy_free(&copy);
    }
    return is_true;
}

static void read_sleeping_thread(holder_t *holder, ucsd_thread_t *thread)
{
    for (int attempt = 1; thread->is_left_alone; attempt++) {
        if (try_to_copy_stack(holder->remote->process, thread, attempt <= STRICT_ATTEMPTS)) {
            thread->regs = thread->glance.regs;
            thread->has_registers = true;
            return;
        }

        thread->is_left_alone = false;
        thread->awake_glances = 0;
        if (attempt < ATTEMPTS_MAX) {
            settle(holder, thread, 1);
        } else {
            thread->glance.activity = UCSD_THREAD_RUNNING;
            stop(holder, thread);
            await_stop(holder, thread, ucsd_deadline(STOP_PATIENCE));
        }
    }
}

/* One that keeps running is given up. */
static void read_if_asleep(holder_t *holder, ucsd_thread_t *thread)
{
    for (int attempt = 0; attempt < STRICT_ATTEMPTS && !thread->has_registers; attempt++) {
        thread->glance = ucsd_os.glance(thread->tid);
        if (thread->glance.activity < UCSD_THREAD_IDLE) {
            nap();
        } else if (try_to_copy_stack(holder->remote->process, thread, true)) {
            thread->regs = thread->glance.regs;
            thread->has_registers = true;
        }
    }
}

static void read_sleeping_threads(holder_t *holder)
{
    ucsd_remote_t *remote = holder->remote;

    for (size_t i = 0; i < remote->threads.count && holder->status == UCS_OK; i++) {
        if (holder->stops_nothing) {
            read_if_asleep(holder, ucsd_remote_thread(remote, i));
        } else {
            read_sleeping_thread(holder, ucsd_remote_thread(remote, i));
        }
    }
    forget_ended_threads(remote);
    ucsd_vector_sort(&remote->process->stacks, ucsd_compare_keys);
    for (size_t i = 0; i < remote->threads.count && holder->status == UCS_OK; i++) {
        ucsd_thread_t *thread = ucsd_remote_thread(remote, i);

        if (thread->is_left_alone && thread->has_registers) {
            ucsd_recover_frame_pointer(ucsd_remote_space(remote), &thread->regs);
        }
    }
}

static ucs_status_t open_process(ucsd_remote_t *remote)
{
    forget_ended_threads(remote);
    if (remote->threads.count == 0) {
        return UCS_ERR_NO_ELEM;
    }

    /* Not by the pid: once the main thread has ended, its folder shows no memory. */
    pid_t live = ucsd_remote_thread(remote, 0)->tid;
    remote->process = &remote->own_process;
    return ucsd_process_space_init(remote->process, live, ucsd_os.open_files(live));
}

static ucs_status_t hold(holder_t *holder, pid_t pid, ucsd_process_space_t *process,
                         ucsd_remote_t **remote_p)
{
    ucsd_remote_t *remote = calloc(1, sizeof(*remote));

    if (remote == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    remote->pid = pid;
    remote->process = process;
    remote->threads = UCSD_VECTOR_OF(ucsd_thread_t);
    holder->remote = remote;

    settle_all(holder);
    if (holder->status == UCS_OK && process == NULL) {
        holder->status = open_process(remote);
    }
    if (holder->status == UCS_OK) {
        read_sleeping_threads(holder);
    }
    if (holder->status == UCS_OK && process == NULL && remote->threads.count == 0) {
        holder->status = UCS_ERR_NO_ELEM;
    }
    if (holder->status == UCS_OK) {
        *remote_p = remote;
    } else {
        ucsd_remote_destroy(remote);
    }
    return holder->status;
}

ucs_status_t ucsd_remote_hold_others(ucsd_process_space_t *process, pid_t skipped,
                                     ucsd_remote_t **remote_p)
{
    return hold(
        &(holder_t){.only = UCSD_ALL_THREADS, .skipped = skipped, .does_without_ptrace = true},
        process->pid, process, remote_p);
}

/* A 32-bit process numbers its system calls differently, so it must not be touched at all. */
static bool is_foreign(pid_t pid)
{
    ucsd_process_files_t files = ucsd_os.open_files(pid);
    ucsd_image_t image = {.fd = files.executable};
    bool is_foreign =
        image.fd >= 0 && !ucsd_image_load(&image) && image.header.e_ident[EI_CLASS] == ELFCLASS32;

    ucsd_process_files_close(files);
    return is_foreign;
}

ucs_status_t ucsd_remote_hold(pid_t pid, pid_t tid, bool does_without_ptrace,
                              ucsd_remote_t **remote_p)
{
    holder_t holder = {.only = tid, .does_without_ptrace = does_without_ptrace};

    return is_foreign(pid) ? UCS_ERR_UNSUPPORTED : hold(&holder, pid, NULL, remote_p);
}

ucs_status_t ucsd_remote_observe(pid_t pid, ucsd_remote_t **remote_p)
{
    return hold(&(holder_t){.only = UCSD_ALL_THREADS, .stops_nothing = true}, pid, NULL, remote_p);
}

UCSD_EXPORT ucs_status_t ucsd_remote_attach(pid_t pid, pid_t tid, ucsd_remote_t **remote_p)
{
    return ucsd_remote_hold(pid, tid, false, remote_p);
}

/* All are tried in each round, because one's transfer may need another to run. */
static bool resume_threads(ucsd_remote_t *remote, ucsd_time_t deadline)
{
    bool is_done = true;

    for (size_t i = 0; i < remote->threads.count; i++) {
        ucsd_thread_t *thread = ucsd_remote_thread(remote, i);

        if (thread->is_held) {
            is_done &= ucsd_os.resume(remote->pid, thread, deadline);
        }
    }
    return is_done;
}

UCSD_EXPORT void ucsd_remote_resume(ucsd_remote_t *remote)
{
    ucsd_time_t deadline = ucsd_deadline(TRANSFER_PATIENCE);
    sigset_t all;
    sigset_t previous;

    /* If we died while a thread finishes a transfer, it would get a wrong count. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &previous);
    while (!resume_threads(remote, deadline)) {
        nap();
    }
    sigprocmask(SIG_SETMASK, &previous, NULL);

    if (remote->process != NULL) {
        ucsd_process_space_forget_stacks(remote->process);
        remote->own_process.cache = NULL;
    }
}
