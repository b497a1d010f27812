/*
 * Fatal MPI errors. We create, set and read no error handler, so the MPI alone decides whether an
 * error is fatal. We only notice when it has so decided, report, and let it end the job its own
 * way.
 */
#include "base/sys.h"
#include "base/text.h"
#include "mpi/track.h"

#include <stdio.h>

#define MESSAGE_SIZE 512
#define PRINTED_SIZE 4096 /* as MPICH's longest message */
#define STACK_WORDS  ", error stack:"

/* A vague error has one of the classes that an MPI gives the errors of its transport. */
static void report(const char *message, bool is_vague)
{
    ucsd_mpi_thread_t *thread = ucsd_mpi_thread;
    char buffer[MESSAGE_SIZE];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));

    if (is_vague) {
        ucsd_mpi_host->on_vague_error();
    }
    ucsd_text_add(&text, "%s", message);

    /* The call that failed may be one that is not recorded. */
    if (thread->tid != 0 && thread->frame != 0 &&
        ucsd_starts_with(message, ucsd_mpi_call_name(current_entry(thread)->call))) {
        ucsd_mpi_add_arguments(&text, thread);
    } else {
        ucsd_mpi_add_hint(&text);
    }
    ucsd_mpi_host->on_error("mpi-fatal", buffer);
}

void ucsd_mpi_report_abort(int code)
{
    char message[MESSAGE_SIZE];

    ucsd_format(message, sizeof(message), "MPI_Abort was called with error code %d", code);
    ucsd_mpi_host->on_error("mpi-abort", message);
}

static char *trim(char *words)
{
    for (size_t length = strlen(words); length > 0 && words[length - 1] == ' '; length--) {
        words[length - 1] = '\0';
    }
    return words;
}

/*
 * MPICH writes "CLASS, error stack:", and a line "FUNCTION(LINE)...: WORDS" for each level. The
 * first repeats the call, and the last with words has the reason. Leaves "CLASS: REASON".
 */
static void keep_class_and_reason(char *message)
{
    char *class_end = strstr(message, STACK_WORDS) ?: strchrnul(message, '\n');
    char *line = strchrnul(class_end, '\n');
    char *reason = NULL;
    bool has_stack = ucsd_starts_with(class_end, STACK_WORDS);

    for (bool has_more = has_stack && *line != '\0'; has_more;) {
        char *start = line + 1;

        line = strchrnul(start, '\n');
        has_more = *line != '\0';
        *line = '\0';

        char *words = strstr(start, ": ");
        if (words != NULL && words[2] != '\0' && !ucsd_ends_with(words, ") failed")) {
            reason = words + 2;
        }
    }
    *class_end = '\0';
    trim(message);
    if (reason == NULL) {
        return;
    }

    /* The class may follow the call's name, and the reason may begin by repeating it. */
    char *class = strstr(message, ": ") != NULL ? strstr(message, ": ") + 2 : message;
    char *place = ucsd_starts_with(reason, class) ? class : stpcpy(strchr(class, '\0'), ": ");
    memmove(place, reason, strlen(trim(reason)) + 1);
}

/* To ask about a code that is not the MPI's own, or outside MPI's lifetime, is an error too. */
static void describe_code(int code, char text[MPI_MAX_ERROR_STRING])
{
    int length;

    if (code >= 0 && code < MPI_ERR_LASTCODE && ucsd_mpi_is_open()) {
        REAL(Error_string)(code, text, &length);
        keep_class_and_reason(text);
    } else {
        ucsd_format(text, MPI_MAX_ERROR_STRING, "error code %d", code);
    }
}

int ucsd_mpi_keep_error(ucsd_mpi_thread_t *thread, int code)
{
    UCSD_KEEP_ERRNO();
    char text[MPI_MAX_ERROR_STRING] = "";

    if (thread != NULL && code != MPI_SUCCESS) {
        ucsd_text_t error = ucsd_text_init(thread->error, sizeof(thread->error));

        describe_code(code, text);
        ucsd_text_add(&error, "%s: %s", ucsd_mpi_call_name(current_entry(thread)->call), text);
        ucsd_mpi_add_arguments(&error, thread);
        thread->failed_in = thread->completed + 1;
    }
    return code;
}

/*
 * Open MPI's predefined handlers are variables that hold a function for each kind of object. Each
 * of those is replaced by one that reports and then calls it. The handles stay what they were.
 */
#define HANDLER_WORDS 32 /* the variables are padded to four times this */

/* A handler gets Open MPI's own codes, of which only the first are also the standard ABI's. */
#ifdef UCSD_STANDARD_ABI
#define SHARED_CODES_MAX MPI_ERR_INTERN
#else
#define SHARED_CODES_MAX INT32_MAX
#endif

typedef void handler_t(void *object, int *code, ...);

#define FOR_EACH_HANDLER(macro)                                                                    \
    macro(are_fatal, comm) macro(are_fatal, win) macro(are_fatal, file) macro(are_fatal, instance) \
        macro(abort, comm) macro(abort, win) macro(abort, file)

/* The one variable argument is the name of the call that failed. */
static void fail(handler_t *native, void *object, int *code, va_list args)
{
    const char *function = va_arg(args, const char *);
    char text[MPI_MAX_ERROR_STRING] = "";
    char message[MESSAGE_SIZE];

    if (*code <= SHARED_CODES_MAX) {
        describe_code(*code, text);
    } else {
        ucsd_format(text, sizeof(text), "Open MPI's error %d", *code);
    }
    ucsd_format(message, sizeof(message), "%s: %s", function ?: "an MPI call", text);
    report(message, *code == MPI_ERR_INTERN || *code == MPI_ERR_OTHER);
    native(object, code, function, NULL);
}

#define STAND_IN(handler, kind)                                                                    \
    static handler_t *native_##handler##_##kind;                                                   \
    static void on_##handler##_##kind(void *object, int *code, ...)                                \
    {                                                                                              \
        va_list args;                                                                              \
        va_start(args, code);                                                                      \
        fail(native_##handler##_##kind, object, code, args);                                       \
        va_end(args);                                                                              \
    }
FOR_EACH_HANDLER(STAND_IN)

/* The function is looked for, since its place in the variable differs between versions. */
static void replace(const char *variable, const char *function, handler_t *stand_in,
                    handler_t **native_p)
{
    handler_t **words = ucsd_mpi_host->find(variable);

    *native_p = ucsd_mpi_host->find(function);
    for (size_t i = 0; words != NULL && *native_p != NULL && i < HANDLER_WORDS; i++) {
        if (words[i] == *native_p) {
            words[i] = stand_in;
        }
    }
}

static void watch_open_mpi(void)
{
#define REPLACE(handler, kind)                                                                     \
    replace("ompi_mpi_errors_" #handler, "ompi_mpi_errors_" #handler "_" #kind "_handler",         \
            on_##handler##_##kind, &native_##handler##_##kind);
    FOR_EACH_HANDLER(REPLACE)
}

/*
 * MPICH has no function for MPI_ERRORS_ARE_FATAL, and exports none that only a fatal error reaches.
 * But on its way out it prints "Fatal error in CALL: CLASS, error stack: ...", so the MPI library's
 * calls of fputs() and fprintf() come here. Nothing else in the process is affected.
 */
#define FATAL_WORDS "Fatal error in "
#define FILE_WORDS  "I/O error: " /* in their place, after "Abort(CODE) ...", for a file */

static void notice(char *printed)
{
    char *start = strstr(printed, FATAL_WORDS);
    char message[MESSAGE_SIZE];

    if (start != NULL) {
        start += strlen(FATAL_WORDS);
    } else if (ucsd_starts_with(printed, "Abort(")) {
        start = strstr(printed, FILE_WORDS);
    }
    if (start == NULL) {
        return;
    }
    keep_class_and_reason(start);

    /* The call is named as in MPICH's source. */
    if (ucsd_starts_with(start, "internal_") || ucsd_starts_with(start, "PMPI_")) {
        ucsd_format(message, sizeof(message), "MPI%s", strchr(start, '_'));
    } else {
        ucsd_format(message, sizeof(message), "%s", start);
    }
    report(message, strstr(start, ": Other MPI error") != NULL ||
                        strstr(start, ": Internal MPI error") != NULL);
}

/* Its words go out first, since hydra drops what it has not yet read when the job ends. */
static int put_text(const char *text, FILE *stream)
{
    int result = fputs(text, stream);

    if (stream == stderr) {
        char printed[PRINTED_SIZE];

        ucsd_format(printed, sizeof(printed), "%s", text);
        notice(printed);
    }
    return result;
}

__attribute__((format(printf, 2, 0))) static int print_list(FILE *stream, const char *format,
                                                            va_list args)
{
    va_list copy;

    va_copy(copy, args);
    int result = vfprintf(stream, format, args);
    if (stream == stderr) {
        char printed[PRINTED_SIZE];

        vsnprintf(printed, sizeof(printed), format, copy);
        notice(printed);
    }
    va_end(copy);
    return result;
}

static UCSD_PRINTF(2) int print(FILE *stream, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int result = print_list(stream, format, args);
    va_end(args);
    return result;
}

/* What _FORTIFY_SOURCE makes of fprintf(). */
static UCSD_PRINTF(3) int print_checked(FILE *stream, int level, const char *format, ...)
{
    va_list args;

    (void)level;
    va_start(args, format);
    int result = print_list(stream, format, args);
    va_end(args);
    return result;
}

void ucsd_mpi_watch_errors(void)
{
    if (ucsd_mpi_is_open_mpi) {
        watch_open_mpi();
        return;
    }
    ucsd_mpi_host->redirect("fputs", (void *)put_text);
    ucsd_mpi_host->redirect("fprintf", (void *)print);
    ucsd_mpi_host->redirect("__fprintf_chk", (void *)print_checked);
}
