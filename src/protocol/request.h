/* What the library sends to the reporter, and what comes back. */
#ifndef UCSD_PROTOCOL_REQUEST_H
#define UCSD_PROTOCOL_REQUEST_H

#include "base/identity.h"
#include "config/config.h"
#include "protocol/park.h"
#include "protocol/ports.h"
#include "protocol/reporter.h"
#include "protocol/version.h"
#include "unwind/stack.h"

#define UCSD_MESSAGE_SIZE     512
#define UCSD_UCX_MESSAGES_MAX 5
#define UCSD_LIBRARY_NAME     "libucs-debug.so"
#define UCSD_MPI_LAYER_PREFIX "libucs-debug-mpi-" /* then the family, its ABI and ".so" */

/* The causes that the library itself gives, as in verdict.cause. */
#define UCSD_CAUSE_MPI_ABORT   "mpi-abort"
#define UCSD_CAUSE_NO_FINALIZE "no-finalize"
#define UCSD_CAUSE_EXIT_STATUS "exit-status" /* a failing one, after MPI_Finalize */
#define UCSD_CAUSE_BEFORE_INIT "exit-before-init"

/** Such an exit may be how a program answers a wrong option, so only `run` tells of it, once. */
static inline bool ucsd_is_exit_outside_mpi(const char *cause)
{
    return strcmp(cause, UCSD_CAUSE_EXIT_STATUS) == 0 || strcmp(cause, UCSD_CAUSE_BEFORE_INIT) == 0;
}

typedef enum {
    UCSD_INCIDENT_SIGNAL,
    UCSD_INCIDENT_ERROR,   /* ucs_handle_error() */
    UCSD_INCIDENT_NETWORK, /* UCX has lost a connection, and the process goes on */
    UCSD_INCIDENT_DUMP,    /* UCS_DEBUG_SIGNO */
    UCSD_INCIDENT_MPI_ERROR,
    UCSD_INCIDENT_HANG,     /* the watchdog has had no answer from `run` */
    UCSD_INCIDENT_SNAPSHOT, /* a collector may not trace us, and has asked for a record */
    UCSD_INCIDENT_EXIT,
    UCSD_INCIDENT_INTERRUPTED /* a signal from outside is about to end the process */
} ucsd_incident_kind_t;

typedef enum {
    UCSD_TASK_REPORT,
    UCSD_TASK_DEBUGGER, /* become UCS_GDB_COMMAND */
    UCSD_TASK_NAME_STACK,
    UCSD_TASK_NAME_ADDRESS
} ucsd_task_t;

/** The reporter's exit status. */
enum {
    UCSD_REPORTER_DONE = 0,
    UCSD_REPORTER_NEEDS_STACK = 10, /* it cannot read our memory; ask again with has_stack */
    UCSD_REPORTER_NEEDS_THREADS,    /* it may not trace us; ask again with has_threads */
    UCSD_REPORTER_NO_DEBUGGER,
    UCSD_REPORTER_OTHER_RELEASE = 13 /* the same in every release, so that each understands it */
};

/** A connection that failed. What is unknown is empty. */
typedef struct {
    char transport[32];
    char device[64];
    char local[64];
    char peer[64];
    uint64_t repeats; /* if no connection is lost, but UCX has logged one error this often */
} ucsd_endpoint_t;

typedef struct {
    int level; /* ucsd_ucx_level_t */
    char text[UCSD_MESSAGE_SIZE];
} ucsd_ucx_message_t;

/** Where to point a debugger. The response to UCSD_TASK_REPORT. */
typedef struct {
    bool has_printed;
    int thread_number;      /* as gdb counts them, or 0 */
    uint64_t frame_address; /* the CFA of the innermost frame in the program's own code, or 0 */
} ucsd_focus_t;

/** The start of a request. Its layout never changes, and nothing after it is read if it differs. */
typedef struct {
    char magic[4];
    uint32_t version;
    uint64_t size; /* of ucsd_request_t, which also tells apart two builds of one version */
} ucsd_request_header_t;

#define UCSD_REQUEST_HEADER                                                                        \
    ((ucsd_request_header_t){{'U', 'C', 'S', 'D'}, UCSD_PROTOCOL_VERSION, sizeof(ucsd_request_t)})

typedef struct {
    ucsd_request_header_t header;
    ucsd_task_t task;
    ucsd_config_t config;
    ucsd_identity_t identity;
    pid_t tid;
    pid_t forked_from; /* the process that loaded the library, if this is its child; else 0 */
    bool prints;       /* the stack; what became of the record and the mail is said regardless */
    bool is_stderr_stuck;
    bool is_heard; /* a `run` listens, through stderr or through the spool */
    pid_t subject; /* the thread to show first, if that is not the one that asks */

    ucsd_incident_kind_t kind;
    siginfo_t info;
    uint64_t context;   /* the address of the thread's ucontext_t */
    char cause[32];     /* if the library knows it */
    int status;         /* of an exit */
    char exit_call[16]; /* the function that the program has called for it, if any */
    uint64_t clues;     /* the address of its ucsd_clues_t, or 0 */
    bool writes_core;
    char message[UCSD_MESSAGE_SIZE];
    char mpi_call[UCSD_MESSAGE_SIZE]; /* that the thread is in, with its arguments; or empty */
    bool has_bad_mpi_argument;        /* which that text points out */
    bool is_network_error; /* whatever the kind, since UCX or the MPI may make one fatal */
    ucsd_endpoint_t endpoint;
    ucsd_port_baseline_t ports_at_start;
    size_t ucx_message_count;
    ucsd_ucx_message_t ucx_messages[UCSD_UCX_MESSAGES_MAX];
    ucsd_focus_t focus;

    bool has_stack;
    bool has_threads;
    size_t thread_count;
    ucsd_stack_t stack;
    ucsd_parked_t threads[UCSD_THREADS_MAX];
} ucsd_request_t;

/** The response to a UCSD_TASK_NAME_*: one of these for each frame, then one with a size of 0. */
typedef struct {
    uint32_t size; /* with the text, and a multiple of 8 */
    uint32_t line;
    uint64_t ip;
    char text[]; /* the function, then the file, each terminated and perhaps empty */
} ucsd_named_frame_t;

#define UCSD_NAMED_FRAMES_SIZE ((size_t)8 << 20)

/** Write one if there is room for it and for the last. The texts may be NULL. Returns its size. */
size_t ucsd_named_frame_write(char *buffer, size_t room, uint64_t ip, const char *function,
                              const char *file, unsigned line);

/** Whether the process is about to end by a failure of its own. */
static inline bool ucsd_request_is_fatal(const ucsd_request_t *request)
{
    return request->kind == UCSD_INCIDENT_SIGNAL || request->kind == UCSD_INCIDENT_ERROR ||
           request->kind == UCSD_INCIDENT_MPI_ERROR || request->kind == UCSD_INCIDENT_EXIT;
}

static inline bool ucsd_request_wants_all_threads(const ucsd_request_t *request)
{
    /*
     * Which thread notices a lost connection or takes a signal says nothing of the program, and the
     * path to an OpenMP worker's crash is in the main thread.
     */
    bool needs_main_thread = request->kind == UCSD_INCIDENT_NETWORK ||
                             request->kind == UCSD_INCIDENT_INTERRUPTED ||
                             request->kind == UCSD_INCIDENT_SIGNAL;
    bool is_for_page = request->kind == UCSD_INCIDENT_SIGNAL && request->is_heard;

    return request->kind == UCSD_INCIDENT_DUMP || request->kind == UCSD_INCIDENT_HANG ||
           request->kind == UCSD_INCIDENT_SNAPSHOT || is_for_page ||
           request->config.report_detail == UCSD_DETAIL_FULL ||
           (needs_main_thread && request->tid != request->identity.pid);
}

/** Append the first line of the report, which the library prints before anything can go wrong. */
void ucsd_request_headline(const ucsd_request_t *request, ucsd_text_t *text);

#define UCSD_GDB_STEPS_MAX 2
#define UCSD_GDB_STEP_SIZE 40

/** The gdb commands that select @a focus. Returns how many there are. */
size_t ucsd_focus_steps(const ucsd_focus_t *focus,
                        char steps[UCSD_GDB_STEPS_MAX][UCSD_GDB_STEP_SIZE]);

#endif
