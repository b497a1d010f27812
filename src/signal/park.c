#include "signal/park.h"

#include "base/tasks.h"
#include "protocol/asks.h"
#include "signal/mask.h"

#define PATIENCE   UCSD_SECOND
#define ROUNDS_MAX 8

static ucsd_kernel_action_t glibc_action;
static ucsd_parked_t threads[UCSD_THREADS_MAX];
static int thread_count;
static int stopped_count;
static int episode; /* odd while threads are to stay parked */
static pid_t parker;
static ucsd_park_listener_t *listener;
static UCSD_THREAD_LOCAL const ucontext_t *shown_context;

static ucsd_parked_t *find_thread(pid_t tid)
{
    for (int i = UCSD_LOAD(thread_count); i-- > 0;) {
        if (threads[i].tid == tid) {
            return &threads[i];
        }
    }
    return NULL;
}

static void park(int signo, siginfo_t *info, void *context)
{
    UCSD_KEEP_ERRNO();

    if (info->si_code != SI_QUEUE) {
        if (glibc_action.handler != NULL) {
            glibc_action.handler(signo, info, context);
        }
        return;
    }
    if (info->si_value.sival_int != 0) {
        if (listener != NULL) {
            listener(info->si_value.sival_int, context);
        }
        return;
    }

    int current = UCSD_LOAD(episode);
    ucsd_parked_t *thread = current % 2 != 0 ? find_thread(ucsd_gettid()) : NULL;
    if (thread == NULL || ucsd_gettid() == parker) {
        return;
    }

    UCSD_STORE(thread->context, (uint64_t)(shown_context != NULL ? shown_context : context));
    __atomic_fetch_add(&stopped_count, 1, __ATOMIC_ACQ_REL);
    ucsd_futex_wake(&stopped_count);
    while (UCSD_LOAD(episode) == current) {
        ucsd_futex_wait(&episode, current, UCSD_NEVER);
    }
}

/* glibc sets its handler when it makes a second thread. Ours stays, for signals that are late. */
static bool install(void)
{
    ucsd_kernel_action_t action;

    if (!ucsd_kernel_sigaction(UCSD_PARK_SIGNAL, NULL, &action) || action.handler == park) {
        return action.handler == park;
    }
    if ((action.flags & SA_SIGINFO) != 0) {
        glibc_action = action;
    }
    action = (ucsd_kernel_action_t){
        .handler = park, .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART, .mask = UCSD_ALL_SIGNALS};
    return ucsd_arch_add_restorer(&action) &&
           ucsd_kernel_sigaction(UCSD_PARK_SIGNAL, &action, NULL);
}

void ucsd_park_listen(ucsd_park_listener_t *new_listener)
{
    UCSD_KEEP_ERRNO();

    listener = new_listener ?: listener;
    if (listener != NULL) {
        install();
    }
}

static void signal_thread(pid_t tid, void *arg)
{
    siginfo_t info = {.si_signo = UCSD_PARK_SIGNAL, .si_code = SI_QUEUE};

    (void)arg;
    if (tid == parker || thread_count == UCSD_THREADS_MAX || find_thread(tid) != NULL) {
        return;
    }
    threads[thread_count] = (ucsd_parked_t){tid, 0};
    UCSD_STORE(thread_count, thread_count + 1);
    if (syscall(SYS_rt_tgsigqueueinfo, ucsd_getpid(), tid, UCSD_PARK_SIGNAL, &info) != 0) {
        UCSD_STORE(thread_count, thread_count - 1);
    }
}

void ucsd_park_others(void)
{
    if (episode % 2 == 0 || parker != ucsd_gettid()) {
        parker = ucsd_gettid();
        UCSD_STORE(thread_count, 0);
        UCSD_STORE(stopped_count, 0);
        UCSD_STORE(episode, (episode + 1) | 1);
    }
    if (install()) {
        ucsd_for_each_task(0, signal_thread, NULL);
    }
}

size_t ucsd_park_collect(ucsd_parked_t result[UCSD_THREADS_MAX])
{
    ucsd_time_t deadline = ucsd_deadline(PATIENCE);
    int stopped;

    /* A thread may have started another before it stopped. */
    for (int round = 0, known = -1; round < ROUNDS_MAX && known != thread_count; round++) {
        while ((stopped = UCSD_LOAD(stopped_count)) < thread_count && ucsd_now() < deadline) {
            ucsd_futex_wait(&stopped_count, stopped, deadline);
        }
        known = thread_count;
        ucsd_park_others();
    }
    for (int i = 0; i < thread_count; i++) {
        result[i] = (ucsd_parked_t){threads[i].tid, UCSD_LOAD(threads[i].context)};
    }
    return (size_t)thread_count;
}

void ucsd_park_release(void)
{
    if (episode % 2 != 0) {
        UCSD_STORE(episode, episode + 1);
        ucsd_futex_wake(&episode);
    }
}

void ucsd_park_show_as(const ucontext_t *context)
{
    shown_context = context;
}
