/*
 * Noticing that an exception ends a Python rank. Its exit() would come too late, because mpi4py
 * first calls MPI_Finalize, which waits for the other ranks.
 *
 * An audit hook tells when the interpreter is about to run its main program. We then stand in for
 * the function that evaluates frames, but only for a frame that has no Python caller: all that the
 * program calls is evaluated without us. An exception that comes out of the main program's frame
 * is uncaught. This holds for SystemExit too, which Python passes to no hook of its own.
 */
#include "base/lineage.h"
#include "base/signames.h"
#include "debug/clues.h"
#include "debug/incident.h"
#include "debug/state.h"
#include "preload/dl_error.h"
#include "preload/rank.h"
#include "protocol/launchers.h"
#include "protocol/python.h"
#include "protocol/torchrun.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Not SIGALRM: an exception from its handler is a time-out of the program's own. */
#define END_REQUESTS                                                                               \
    (UCSD_SIGNAL_BIT(SIGTERM) | UCSD_SIGNAL_BIT(SIGINT) | UCSD_SIGNAL_BIT(SIGHUP) |                \
     UCSD_SIGNAL_BIT(SIGUSR1) | UCSD_SIGNAL_BIT(SIGUSR2) | UCSD_SIGNAL_BIT(SIGXCPU))

/* A handler's own two may follow `self`, or those that functools.partial() has bound. */
#define ARGUMENTS_MAX 8

typedef struct python_object {
    ssize_t references;
    struct python_object *class;
} object_t;

typedef object_t *evaluator_t(void *thread, void *frame, int throws);
typedef int audit_hook_t(const char *event, object_t *arguments, void *data);

/* Weak, so that other programs pay for no search. */
int ucsd_add_audit_hook(audit_hook_t *hook, void *data) __asm__("PySys_AddAuditHook")
    __attribute__((weak, visibility("default")));

/* All are exported, with these meanings, from 3.9 to 3.14. */
static struct {
    const char *(*version)(void);
    int (*is_running)(void);
    void *(*main_interpreter)(void);
    evaluator_t *evaluate;
    evaluator_t *(*get_evaluator)(void *interpreter);
    void (*set_evaluator)(void *interpreter, evaluator_t *evaluator);
    void (*fetch)(object_t **class_p, object_t **exception_p, object_t **traceback_p);
    void (*normalize)(object_t **class_p, object_t **exception_p, object_t **traceback_p);
    void (*restore)(object_t *class, object_t *exception, object_t *traceback);
    object_t *(*raised)(void);
    void (*clear)(void);
    int (*matches)(object_t *class, object_t *ancestor);
    int (*set_traceback)(object_t *exception, object_t *traceback);
    const char *(*class_name)(object_t *class);
    object_t *(*attribute)(object_t *object, const char *name);
    long (*to_long)(object_t *object);
    const char *(*to_text)(object_t *object);
    object_t *(*to_string)(object_t *object);
    object_t *(*values)(object_t *mapping);
    ssize_t (*length)(object_t *sequence);
    object_t *(*item)(object_t *sequence, ssize_t index);
    void (*release)(object_t *object);
    object_t *none, *tuple_class, *native_method_class;
    object_t **system_exit, **keyboard_interrupt;
} python;

static UCSD_THREAD_LOCAL bool is_main_thread;

/* ---- Whose failure it is ---- */

/* The helper scripts of a healthy rank have its variables too, and may well fail. */
static bool is_rank(void)
{
    static const char *const launchers[] = {UCSD_LAUNCHERS(UCSD_DAEMONS_OF) UCSD_LAUNCHER_NAMES};
    pid_t self = ucsd_getpid();

    if (self != ucsd_state.identity.pid || ucsd_is_torchrun(self)) {
        return false;
    }
    return ucsd_proc_file_has(self, "maps", "/libmpi") || ucsd_is_worker(self) ||
           ucsd_proc_runs_one_of(getppid(), launchers);
}

/* ---- The exception ---- */

static bool has_left_main_program(object_t *traceback)
{
    static const char *const path[] = {"tb_frame", "f_code", "co_name"};
    static const char *const mains[] = {"<module>", "_run_module_as_main", NULL};
    object_t *objects[UCSD_COUNT(path) + 1] = {traceback};
    size_t count = 0;

    for (; count < UCSD_COUNT(path) && objects[count] != NULL; count++) {
        objects[count + 1] = python.attribute(objects[count], path[count]);
    }

    bool is_main =
        objects[count] != NULL && ucsd_is_one_of(python.to_text(objects[count]) ?: "", mains);
    for (; count > 0; count--) {
        python.release(objects[count]);
    }
    python.clear();
    return is_main;
}

/* The status that Python will exit with. */
static int status_of(object_t *class, object_t *exception)
{
    object_t *code =
        python.matches(class, *python.system_exit) ? python.attribute(exception, "code") : NULL;
    long number = code == NULL ? 1 : code == python.none ? 0 : python.to_long(code);
    bool is_number = python.raised() == NULL;

    python.release(code);
    python.clear();
    return is_number ? (int)(number & 0xff) : 1;
}

/* Whether @a method is compiled, and does not print objects whose classes may be the program's. */
static bool runs_no_python(object_t *method)
{
    static const char *const print_any_object[] = {"BaseException",  "KeyError",  "OSError",
                                                   "AttributeError", "NameError", NULL};

    if (method->class != python.native_method_class) {
        return strstr(python.class_name(method->class), "cython_function") != NULL;
    }

    object_t *owner = python.attribute(method, "__objclass__");
    bool is_safe = owner != NULL && !ucsd_is_one_of(python.class_name(owner), print_any_object);
    python.release(owner);
    return is_safe;
}

/*
 * The reporter makes a message from the exception's arguments, which says little for a class such
 * as SyntaxError or mpi4py's. So such a class is asked for its own.
 */
static void add_own_message(object_t *exception, ucsd_text_t *message)
{
    object_t *method = python.attribute(exception->class, "__str__");
    object_t *string =
        method != NULL && runs_no_python(method) ? python.to_string(exception) : NULL;
    const char *text = string != NULL ? python.to_text(string) : NULL;

    if (text != NULL && text[0] != '\0') {
        ucsd_text_add(message, ": %.*s", (int)strcspn(text, "\r\n"), text);
    }
    python.release(string);
    python.release(method);
    python.clear();
}

/* ---- An exception that answers a signal ---- */

/* Python calls a handler with the signal's number and the frame that it has interrupted. */
static long find_signal_argument(object_t *values, const object_t *caller)
{
    object_t *previous = NULL;
    long signo = 0;

    for (ssize_t i = 0, count = python.length(values); i < count && i < ARGUMENTS_MAX; i++) {
        object_t *value = python.item(values, i);

        signo = value == caller && previous != NULL ? python.to_long(previous) : signo;
        python.release(previous);
        previous = value;
    }
    python.release(previous);
    return signo;
}

/* The signal that @a frame was called for, or 0. A handler may take its two arguments as *args. */
static long find_signal(object_t *frame, const object_t *caller)
{
    object_t *locals = python.attribute(frame, "f_locals");
    object_t *values = locals != NULL ? python.values(locals) : NULL;
    long signo = values != NULL ? find_signal_argument(values, caller) : 0;

    for (ssize_t i = 0; values != NULL && i < UCSD_MIN(python.length(values), (ssize_t)2); i++) {
        object_t *value = python.item(values, i);

        if (signo == 0 && value != NULL && value->class == python.tuple_class) {
            signo = find_signal_argument(value, caller);
        }
        python.release(value);
    }
    python.release(values);
    python.release(locals);
    python.clear();
    return signo;
}

/* Fill in @a info if the exception has come out of the handler of a signal that asks for the end.
 */
static void find_interruption(object_t *traceback, siginfo_t *info)
{
    object_t *caller = python.attribute(traceback, "tb_frame");
    object_t *entry = python.attribute(traceback, "tb_next");

    while (entry != NULL && entry != python.none) {
        object_t *frame = python.attribute(entry, "tb_frame");
        object_t *next = python.attribute(entry, "tb_next");
        long signo = frame != NULL && info->si_signo == 0 ? find_signal(frame, caller) : 0;

        if (signo > 0 && signo <= UCSD_SIGNAL_MAX && (UCSD_SIGNAL_BIT(signo) & END_REQUESTS) != 0) {
            info->si_signo = (int)signo;
        }
        info->si_value.sival_int += info->si_signo != 0;
        python.release(caller);
        python.release(entry);
        caller = frame;
        entry = next;
    }
    python.release(caller);
    python.release(entry);
    python.clear();
}

static UCSD_NOINLINE void report(int status, const char *message, const siginfo_t *interruption)
{
    ucontext_t here = {0};

    getcontext(&here);
    if (interruption->si_signo != 0) {
        ucsd_incident_interrupted(interruption, &here);
    } else {
        ucsd_incident_exit(status, UCSD_CAUSE_PYTHON_EXCEPTION, message, &here);
    }
}

/* It stays raised meanwhile, which is where the reporter finds it. */
static UCSD_NOINLINE void examine_exception(void)
{
    UCSD_KEEP_ERRNO();
    object_t *class, *exception, *traceback;
    siginfo_t interruption = {.si_code = SI_QUEUE};
    char buffer[UCSD_MESSAGE_SIZE];
    ucsd_text_t message = ucsd_text_init(buffer, sizeof(buffer));
    int status = 0;

    python.fetch(&class, &exception, &traceback);
    if (class != NULL && has_left_main_program(traceback)) {
        python.normalize(&class, &exception, &traceback);
        python.set_traceback(exception, traceback);
        status = status_of(class, exception);
    }

    bool has_failed = status != 0 && is_rank();
    if (has_failed && python.matches(class, *python.keyboard_interrupt)) {
        interruption.si_signo = SIGINT;
    } else if (has_failed) {
        ucsd_text_add(&message, "uncaught %s", python.class_name(class));
        add_own_message(exception, &message);
        find_interruption(traceback, &interruption);
    }
    python.restore(class, exception, traceback);
    if (has_failed) {
        report(status, buffer, &interruption);
    }
}

/* ---- Getting around the main program ---- */

static evaluator_t evaluate_outermost;

/* A debugger or a compiler that has put its own evaluator there keeps it. */
static void await_outermost_frame(void)
{
    void *interpreter = python.main_interpreter();

    if (python.get_evaluator(interpreter) == python.evaluate) {
        python.set_evaluator(interpreter, evaluate_outermost);
    }
}

static object_t *evaluate_outermost(void *thread, void *frame, int throws)
{
    if (!is_main_thread) {
        return python.evaluate(thread, frame, throws);
    }

    python.set_evaluator(python.main_interpreter(), python.evaluate);
    object_t *result = python.evaluate(thread, frame, throws);
    if (result == NULL) {
        examine_exception();
    }

    /* Python calls a few functions of its own before the main program. */
    await_outermost_frame();
    return result;
}

/* In any other rank, MPI_Init starts that. */
static void keep_workers_words(void)
{
    UCSD_KEEP_ERRNO();
    UCSD_KEEP_DL_ERROR();

    if (getenv(UCSD_WORKER_VARIABLE) != NULL) {
        ucsd_clues_start();
        ucsd_watch_stdio();
    }
}

static int on_audit_event(const char *event, object_t *arguments, void *data)
{
    static const char *const starts[] = {"cpython.run_file", "cpython.run_module",
                                         "cpython.run_command", NULL};
    static bool has_started;

    (void)arguments;
    (void)data;
    if (!has_started && ucsd_is_one_of(event, starts)) {
        has_started = is_main_thread = true;
        if (ucsd_state.config.handle_errors != 0) {
            await_outermost_frame();
            keep_workers_words();
        }
    }
    return 0;
}

#define FIND(member, name) ((python.member = dlsym(RTLD_DEFAULT, name)) != NULL)

static bool find_functions(void)
{
    UCSD_KEEP_DL_ERROR();

    return FIND(version, "Py_GetVersion") && FIND(is_running, "Py_IsInitialized") &&
           FIND(main_interpreter, "PyInterpreterState_Main") &&
           FIND(evaluate, "_PyEval_EvalFrameDefault") &&
           FIND(get_evaluator, "_PyInterpreterState_GetEvalFrameFunc") &&
           FIND(set_evaluator, "_PyInterpreterState_SetEvalFrameFunc") &&
           FIND(fetch, "PyErr_Fetch") && FIND(normalize, "PyErr_NormalizeException") &&
           FIND(restore, "PyErr_Restore") && FIND(raised, "PyErr_Occurred") &&
           FIND(clear, "PyErr_Clear") && FIND(matches, "PyErr_GivenExceptionMatches") &&
           FIND(set_traceback, "PyException_SetTraceback") &&
           FIND(class_name, "PyExceptionClass_Name") && FIND(attribute, "PyObject_GetAttrString") &&
           FIND(to_long, "PyLong_AsLong") && FIND(to_text, "PyUnicode_AsUTF8") &&
           FIND(to_string, "PyObject_Str") && FIND(native_method_class, "PyWrapperDescr_Type") &&
           FIND(values, "PyMapping_Values") && FIND(length, "PySequence_Size") &&
           FIND(item, "PySequence_GetItem") && FIND(tuple_class, "PyTuple_Type") &&
           FIND(release, "Py_DecRef") && FIND(none, "_Py_NoneStruct") &&
           FIND(system_exit, "PyExc_SystemExit") &&
           FIND(keyboard_interrupt, "PyExc_KeyboardInterrupt");
}

static bool is_known_version(void)
{
    static const char *const versions[] = {"3.9.",  "3.10.", "3.11.", "3.12.",
                                           "3.13.", "3.14.", NULL};
    const char *version = python.version();

    return ucsd_starts_with_one_of(version, versions) && strstr(version, "free-threading") == NULL;
}

/* This may run before the library's own constructor, so it cannot ask that about the job. */
__attribute__((constructor)) static void on_load(void)
{
    UCSD_KEEP_ERRNO();
    ucsd_identity_t identity = {0};

    if (ucsd_add_audit_hook == NULL || environ == NULL) {
        return;
    }
    ucsd_identity_read_rank(&identity, environ);
    if (identity.in_job && find_functions() && !python.is_running() && is_known_version()) {
        ucsd_add_audit_hook(on_audit_event, NULL);
    }
}
