#include "ucx/log_hook.h"

#include "debug/history.h"
#include "debug/incident.h"
#include "debug/state.h"
#include "ucx/endpoint.h"
#include "ucx/messages.h"
#include "ucx/repeats.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* UCX gives up on an endpoint this soon after the socket call that made it do so. */
#define SOCKET_MEMORY UCSD_SECOND

/* For UCX to say why it has given up on an endpoint, and for it or the MPI to end the process. */
#define DEFERRAL UCSD_SECOND

/* Newer UCX names no transport. Of those over verbs, only UD gives up without a completion. */
#define UD_TRANSPORT "ud"

/* UCX's ucs_log_func_rc_t and ucs_log_func_t. A component's first member is its level. */
enum {
    LOG_STOP,
    LOG_CONTINUE
};
typedef int log_handler_t(const char *file, unsigned line, const char *function, int level,
                          const int *component, const char *format, va_list args);

static const int *global_component;
static int users_level; /* what UCX would print without us */
static pid_t reported_in;

/* The latest failed socket call. Nobody waits for it: UCX logs while it holds its own locks. */
static pthread_mutex_t socket_lock = PTHREAD_MUTEX_INITIALIZER;
static ucsd_failure_t socket_failure;
static ucsd_time_t socket_failure_expiry;

/* A report that has been put off: which thread has met the error, and until when. */
static pid_t deferring_thread;
static ucsd_time_t deferred_until;
static bool has_completion;

typedef struct {
    bool is_shutting_down; /* then connections are expected to close */
    bool has_verbs;
} callers_t;

static callers_t examine_callers(const ucontext_t *here)
{
    static const char *const closers[] = {"MPI_Finalize",
                                          "PMPI_Finalize",
                                          "ompi_mpi_finalize",
                                          "MPI_Session_finalize",
                                          "PMPI_Session_finalize",
                                          "MPI_Comm_disconnect",
                                          "PMPI_Comm_disconnect",
                                          "mca_pml_ucx_del_procs",
                                          "shmem_finalize",
                                          "pshmem_finalize",
                                          "oshmem_shmem_finalize",
                                          "ucp_worker_destroy",
                                          "ucp_cleanup",
                                          "exit",
                                          NULL};
    ucsd_stack_t *stack = ucsd_state.can_unwind ? ucsd_pages_alloc(sizeof(*stack)) : NULL;
    callers_t callers = {0};
    Dl_info symbol;

    if (stack == NULL) {
        return callers;
    }
    ucsd_stack_capture_own(stack, here);
    for (uint32_t i = 0; i < stack->frame_count && !callers.is_shutting_down; i++) {
        if (dladdr((void *)(stack->frames[i].ip - 1), &symbol) != 0) {
            callers.is_shutting_down = ucsd_is_one_of(symbol.dli_sname ?: "", closers);
            callers.has_verbs |= ucsd_starts_with(ucsd_basename(symbol.dli_fname), "libuct_ib");
        }
    }
    ucsd_pages_free(stack, sizeof(*stack));
    return callers;
}

/* True only once in a process. */
static bool claim_report(void)
{
    return __atomic_exchange_n(&reported_in, getpid(), __ATOMIC_ACQ_REL) != getpid();
}

/* @a subject is the thread whose stack to show, or 0 for the caller. */
static void report_deferred(pid_t subject)
{
    ucsd_failure_t failure;
    ucontext_t here = {0};

    if (ucsd_lost_peer_take(&failure) && !ucsd_incident_has_failed()) {
        getcontext(&here);
        ucsd_incident_network(&failure, subject, &here);
    }
}

static void report_at_exit(void)
{
    report_deferred(0);
}

static void *report_when_due(void *arg)
{
    for (ucsd_time_t due; ucsd_now() < (due = UCSD_LOAD(deferred_until));) {
        struct timespec left = ucsd_time_left(due);

        nanosleep(&left, NULL);
    }
    report_deferred(deferring_thread);
    return arg;
}

/* The failing thread cannot report later, since UCX may never log again. */
static bool start_timer(void)
{
    pthread_t thread;
    sigset_t all;
    sigset_t mask;

    deferring_thread = ucsd_gettid();
    UCSD_STORE(deferred_until, ucsd_deadline(DEFERRAL));
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    int error = pthread_create(&thread, NULL, report_when_due, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return error == 0 && pthread_detach(thread) == 0 && atexit(report_at_exit) == 0;
}

/* Except over TCP, UCX gives up on an endpoint first, and only then says why and who the peer is.
 */
static void report_once(const char *message, bool may_say_more)
{
    ucsd_failure_t failure = {0};
    ucontext_t here = {0};

    if (UCSD_LOAD(reported_in) == getpid()) {
        if (may_say_more && !UCSD_LOAD(has_completion)) {
            report_deferred(0); /* UCX has gone on to the next endpoint */
        }
        return;
    }

    getcontext(&here);
    callers_t callers = examine_callers(&here);
    if (callers.is_shutting_down || !claim_report()) {
        return;
    }
    if (!callers.has_verbs && pthread_mutex_trylock(&socket_lock) == 0) {
        failure = ucsd_now() < socket_failure_expiry ? socket_failure : failure;
        pthread_mutex_unlock(&socket_lock);
    }
    ucsd_failure_learn(&failure, message);
    if (!may_say_more || strcmp(failure.endpoint.transport, "tcp") == 0) {
        ucsd_incident_network(&failure, 0, &here);
        return;
    }

    if (callers.has_verbs && failure.endpoint.transport[0] == '\0') {
        ucsd_format(failure.endpoint.transport, sizeof(failure.endpoint.transport), UD_TRANSPORT);
    }
    ucsd_lost_peer_keep(&failure);
    if (!start_timer()) {
        report_deferred(0);
    }
}

/* Unless it is fatal, one that follows no lost endpoint has gone to the program's own callback. */
static void add_completion(const char *message, bool is_fatal)
{
    ucsd_failure_t failure = {0};

    if (UCSD_LOAD(has_completion) && !is_fatal) {
        return;
    }
    UCSD_STORE(deferred_until, ucsd_deadline(DEFERRAL));
    if (ucsd_lost_peer_take(&failure) || is_fatal) {
        if (strcmp(failure.endpoint.transport, UD_TRANSPORT) == 0) {
            failure.endpoint.transport[0] = '\0';
        }
        UCSD_STORE(has_completion, true);
        ucsd_failure_learn_completion(&failure, message);
        ucsd_lost_peer_keep(&failure);
    }
}

/* Returns whether the log can do without this error. */
static bool count_error(const char *file, unsigned line, const char *message, bool is_known)
{
    ucsd_repeat_t repeat = ucsd_repeats_count(file, line, is_known);

    if (repeat.count > 0 && claim_report()) {
        ucsd_failure_t failure = {.endpoint.repeats = repeat.count};
        ucontext_t here = {0};

        ucsd_format(failure.error, sizeof(failure.error), "%.*s", (int)strcspn(message, "\n"),
                    message);
        getcontext(&here);
        ucsd_incident_network(&failure, 0, &here);
    }
    return repeat.is_redundant;
}

/* A send that fails at once is returned to the MPI before UCX gives up on its endpoint. */
void ucsd_log_hook_blame_socket(void)
{
    if (ucsd_now() < UCSD_LOAD(socket_failure_expiry)) {
        report_once("", false);
    }
}

static void remember_socket(const char *message)
{
    if (pthread_mutex_trylock(&socket_lock) == 0) {
        socket_failure = (ucsd_failure_t){0};
        UCSD_STORE(socket_failure_expiry, ucsd_deadline(SOCKET_MEMORY));
        ucsd_failure_learn(&socket_failure, message);
        pthread_mutex_unlock(&socket_lock);
    }
}

/* Returns whether to keep it out of the log. */
static bool consider(const char *file, unsigned line, int level, const char *message)
{
    const ucsd_known_message_t *known = ucsd_known_message(message);
    ucsd_message_role_t role = known != NULL ? known->role : UCSD_MESSAGE_INFORMS;

    /* Most of the hidden level is noise, such as devices that are probed at start. */
    if (level <= UCSD_UCX_WARN || known != NULL) {
        ucsd_history_add(level, message);
    }

    bool is_fatal = level <= ucsd_state.config.log_level_trigger && level <= users_level;
    if (ucsd_is_completion(known)) {
        add_completion(message, is_fatal);
    }
    if (is_fatal) {
        return false; /* UCX is about to call ucs_handle_error() */
    }

    if (role == UCSD_MESSAGE_NAMES_SOCKET) {
        remember_socket(message);
    } else if (role == UCSD_MESSAGE_FAILS ||
               (role == UCSD_MESSAGE_FAILS_JOB && level <= UCSD_UCX_ERROR &&
                ucsd_state.identity.in_job)) {
        report_once(message, role == UCSD_MESSAGE_FAILS);
    }
    return level == UCSD_UCX_ERROR && count_error(file, line, message, known != NULL);
}

static int handle_message(const char *file, unsigned line, const char *function, int level,
                          const int *component, const char *format, va_list args)
{
    UCSD_KEEP_ERRNO();
    char message[UCSD_MESSAGE_SIZE];

    (void)function;
    if (level > UCSD_UCX_DIAG) {
        return LOG_CONTINUE;
    }
    vsnprintf(message, sizeof(message), format, args);
    if (consider(file, line, level, message)) {
        return LOG_STOP;
    }

    /* If the level is no longer ours, the program has set it since. */
    bool is_on_for_us = component == global_component && *component == UCSD_UCX_DIAG;
    return is_on_for_us && level > users_level ? LOG_STOP : LOG_CONTINUE;
}

void ucsd_log_hook_install(void *handle)
{
    void (*push_handler)(log_handler_t *) = dlsym(handle, "ucs_log_push_handler");
    int *level = dlsym(handle, "ucs_global_opts"); /* it starts with the global component */

    /* Before UCX 1.9 there was no such level, and handlers had other arguments. */
    const char *const *names = dlsym(handle, "ucs_log_level_names");
    if (push_handler == NULL || level == NULL || names == NULL ||
        strcmp(names[UCSD_UCX_DIAG], "DIAG") != 0) {
        return;
    }

    ucsd_lost_peer_prepare();
    global_component = level;
    users_level = *level;
    push_handler(handle_message);
    *level = UCSD_MAX(*level, UCSD_UCX_DIAG);
}
