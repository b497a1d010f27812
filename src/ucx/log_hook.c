#include "ucx/log_hook.h"

#include "debug/history.h"
#include "debug/incident.h"
#include "debug/state.h"
#include "ucx/endpoint.h"
#include "ucx/messages.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* UCX gives up on an endpoint this soon after the socket call that made it do so. */
#define SOCKET_MEMORY UCSD_SECOND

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

/* Connections are expected to close under these. */
static bool is_shutting_down(const ucontext_t *here)
{
    static const char *const functions[] = {"MPI_Finalize",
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
    bool found = false;
    Dl_info symbol;

    if (stack == NULL) {
        return false;
    }
    ucsd_stack_capture_own(stack, here);
    for (uint32_t i = 0; i < stack->frame_count && !found; i++) {
        found = dladdr((void *)(stack->frames[i].ip - 1), &symbol) != 0 &&
                symbol.dli_sname != NULL && ucsd_is_one_of(symbol.dli_sname, functions);
    }
    ucsd_pages_free(stack, sizeof(*stack));
    return found;
}

static void report_once(const char *message)
{
    ucsd_failure_t failure = {0};
    pid_t reporter = UCSD_LOAD(reported_in);
    ucontext_t here = {0};

    getcontext(&here);
    if (reporter == getpid() || is_shutting_down(&here) ||
        !UCSD_SWAP_IF(reported_in, reporter, getpid())) {
        return;
    }
    if (pthread_mutex_trylock(&socket_lock) == 0) {
        failure = ucsd_now() < socket_failure_expiry ? socket_failure : failure;
        pthread_mutex_unlock(&socket_lock);
    }
    ucsd_failure_learn(&failure, message);
    ucsd_incident_network(failure.error, &failure.endpoint, &here);
}

/* A send that fails at once is returned to the MPI before UCX gives up on its endpoint. */
void ucsd_log_hook_blame_socket(void)
{
    if (ucsd_now() < UCSD_LOAD(socket_failure_expiry)) {
        report_once("");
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

static void consider(int level, const char *message)
{
    const ucsd_known_message_t *known = ucsd_known_message(message);
    ucsd_message_role_t role = known != NULL ? known->role : UCSD_MESSAGE_INFORMS;

    /* Most of the hidden level is noise, such as devices that are probed at start. */
    if (level <= UCSD_UCX_WARN || known != NULL) {
        ucsd_history_add(level, message);
    }
    if (level <= ucsd_state.config.log_level_trigger && level <= users_level) {
        return; /* UCX is about to call ucs_handle_error() */
    }

    if (role == UCSD_MESSAGE_NAMES_SOCKET) {
        remember_socket(message);
    } else if (role == UCSD_MESSAGE_FAILS ||
               (role == UCSD_MESSAGE_FAILS_JOB && level <= UCSD_UCX_ERROR &&
                ucsd_state.identity.in_job)) {
        report_once(message);
    }
}

static int handle_message(const char *file, unsigned line, const char *function, int level,
                          const int *component, const char *format, va_list args)
{
    UCSD_KEEP_ERRNO();
    char message[UCSD_MESSAGE_SIZE];

    (void)file, (void)line, (void)function;
    if (level > UCSD_UCX_DIAG) {
        return LOG_CONTINUE;
    }
    vsnprintf(message, sizeof(message), format, args);
    consider(level, message);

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

    global_component = level;
    users_level = *level;
    push_handler(handle_message);
    *level = UCSD_MAX(*level, UCSD_UCX_DIAG);
}
