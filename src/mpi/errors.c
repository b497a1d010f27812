/*
 * Fatal MPI errors. Our handler stands in for MPI_ERRORS_ARE_FATAL alone: it reports, and then
 * ends the job as that would. The program is never shown that it is there.
 */
#include "base/text.h"
#include "mpi/track.h"

#include <stdio.h>

#define MESSAGE_SIZE 512

static MPI_Errhandler fatal;
static MPI_Errhandler for_comms;
static MPI_Errhandler for_windows;
static bool is_watching;

/*
 * Under MPI_THREAD_MULTIPLE, MPICH holds its lock while it calls a handler, and MPI_Abort needs it.
 * So a wrapper aborts once its call has returned. Outside one, MPICH's own error path is told that
 * the error is fatal, which adds 128 to the exit status.
 */
#define MPICH_FATAL_BIT 0x80
static int (*fail_under_lock)(void *comm, const char *function, int code);
static UCSD_THREAD_LOCAL const char *fatal_function;

static void report(const char *function, int code)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    char message[MESSAGE_SIZE];
    int length;
    int class = code;

    /* The code's own text may be a stack of MPICH's internal calls, which is printed later. */
    REAL(Error_class)(code, &class);
    REAL(Error_string)(class, text, &length);
    ucsd_format(message, sizeof(message), "%s: %s", function, text);
    if (class == MPI_ERR_INTERN || class == MPI_ERR_OTHER) {
        ucsd_mpi_host->on_vague_error();
    }
    ucsd_mpi_host->on_error("mpi-fatal", message);
}

/* Open MPI adds the name of the call that failed, and its own handlers take it the same way. */
#ifdef OPEN_MPI
#define FAILED_CALL(args) va_arg(args, const char *)
#else
#define FAILED_CALL(args) ((const char *)NULL)
#endif

/* Not MPI_Comm_call_errhandler: in MPICH 4.0 it ends this rank, and leaves the job hung. */
static void end_job(const char *function, int code)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;

    REAL(Error_string)(code, text, &length);
    fprintf(stderr, "Fatal error in %s: %s\n", function, text);
    REAL(Abort)(MPI_COMM_WORLD, code);
}

void ucsd_mpi_end_if_fatal(int code)
{
    if (fatal_function != NULL) {
        end_job(fatal_function, code);
    }
}

static void fail(void *object, int *code, va_list args, const char *native_name)
{
    void (*native)(void *, int *, ...) = ucsd_mpi_host->find(native_name);
    const ucsd_mpi_thread_t *thread = ucsd_mpi_thread;
    bool is_in_wrapper = thread->frame != 0 && thread->tid != 0 && thread->nested % 2 == 0;
    const char *function = FAILED_CALL(args)
                               ?: is_in_wrapper
                                  ? ucsd_mpi_call_name(current_entry(ucsd_mpi_thread)->call)
                                  : "an MPI call";

    (void)args;
    report(function, *code);
    if (native != NULL) {
        native(object, code, function, NULL);
    } else if (fail_under_lock == NULL) {
        end_job(function, *code);
    } else if (is_in_wrapper) {
        fatal_function = function;
    } else {
        fail_under_lock(NULL, function, *code | MPICH_FATAL_BIT);
    }
}

static void on_comm_error(MPI_Comm *comm, int *code, ...)
{
    va_list args;

    va_start(args, code);
    fail(comm, code, args, "ompi_mpi_errors_are_fatal_comm_handler");
    va_end(args);
}

static void on_window_error(MPI_Win *window, int *code, ...)
{
    va_list args;

    va_start(args, code);
    fail(window, code, args, "ompi_mpi_errors_are_fatal_win_handler");
    va_end(args);
}

void ucsd_mpi_report_abort(int code)
{
    char message[MESSAGE_SIZE];

    /* With 0 the job succeeds: some programs end that way. */
    if (code != 0) {
        ucsd_format(message, sizeof(message), "MPI_Abort was called with error code %d", code);
        ucsd_mpi_host->on_error("mpi-abort", message);
    }
}

void ucsd_mpi_watch_errors(int thread_level)
{
    const MPI_Comm predefined[] = {MPI_COMM_WORLD, MPI_COMM_SELF};
    MPI_Errhandler current;

#ifndef OPEN_MPI
    if (thread_level == MPI_THREAD_MULTIPLE &&
        (fail_under_lock = ucsd_mpi_host->find("MPIR_Err_return_comm")) == NULL) {
        return;
    }
#endif
    (void)thread_level;
    fatal = MPI_ERRORS_ARE_FATAL;
    is_watching = REAL(Comm_create_errhandler)(on_comm_error, &for_comms) == MPI_SUCCESS &&
                  REAL(Win_create_errhandler)(on_window_error, &for_windows) == MPI_SUCCESS;

    /* Other communicators inherit theirs. */
    for (size_t i = 0; i < UCSD_COUNT(predefined) && is_watching; i++) {
        REAL(Comm_get_errhandler)(predefined[i], &current);
        if (current == fatal) {
            REAL(Comm_set_errhandler)(predefined[i], for_comms);
        }
        REAL(Errhandler_free)(&current);
    }
}

void ucsd_mpi_unwatch_errors(void)
{
    /* Objects that use them keep them alive, and the MPI would list them as leaked. */
    if (is_watching) {
        is_watching = false;
        REAL(Errhandler_free)(&(MPI_Errhandler){for_comms});
        REAL(Errhandler_free)(&(MPI_Errhandler){for_windows});
    }
}

void ucsd_mpi_watch_window(MPI_Win window)
{
    if (is_watching) {
        REAL(Win_set_errhandler)(window, for_windows);
    }
}

MPI_Errhandler ucsd_mpi_comm_handler_for(MPI_Errhandler asked)
{
    return is_watching && asked == fatal ? for_comms : asked;
}

MPI_Errhandler ucsd_mpi_window_handler_for(MPI_Errhandler asked)
{
    return is_watching && asked == fatal ? for_windows : asked;
}

/* The program will free what it gets, so it needs a reference that the MPI has counted. */
void ucsd_mpi_hide_comm_handler(MPI_Comm comm, MPI_Errhandler *handler)
{
    if (is_watching && *handler == for_comms) {
        REAL(Errhandler_free)(handler);
        REAL(Comm_set_errhandler)(comm, fatal);
        REAL(Comm_get_errhandler)(comm, handler);
        REAL(Comm_set_errhandler)(comm, for_comms);
    }
}

void ucsd_mpi_hide_window_handler(MPI_Win window, MPI_Errhandler *handler)
{
    if (is_watching && *handler == for_windows) {
        REAL(Errhandler_free)(handler);
        REAL(Win_set_errhandler)(window, fatal);
        REAL(Win_get_errhandler)(window, handler);
        REAL(Win_set_errhandler)(window, for_windows);
    }
}
