/* Which frame of a stack a person should look at. */
#include "model/names.h"
#include "model/trace.h"

#include <ctype.h>
#include <strings.h>

static bool is_packaged(const ucsd_module_record_t *module)
{
    static const char *const places[] = {"/lib/",       "/lib64/",       "/usr/lib/",
                                         "/usr/lib64/", "/bin/",         "/usr/bin/",
                                         "/usr/sbin/",  "/usr/libexec/", NULL};

    return ucsd_starts_with_one_of(module->path, places) || ucsd_is_python_package(module->path) ||
           ucsd_module_is(module, UCSD_LIBRARY_COMMON);
}

bool ucsd_module_is_users(const ucsd_module_record_t *module)
{
    return module != NULL && !is_packaged(module) && !ucsd_module_is(module, UCSD_LIBRARY_RUNTIME);
}

static bool has_template_namespace(const char *function)
{
    static const char *const spaces[] = {
        "std::",   "__gnu_cxx::", "Eigen::",    "boost::",    "Kokkos::",
        "RAJA::",  "thrust::",    "xt::",       "fmt::",      "arma::",
        "blitz::", "tbb::",       "pybind11::", "nlohmann::", NULL};

    return function != NULL && ucsd_starts_with_one_of(ucsd_past_return_type(function), spaces);
}

/*
 * A header is installed if it lies under an "include" whose parent holds none of the stack's own
 * sources. Libraries that projects keep a copy of are known by their namespaces.
 */
static bool is_library_header(const ucsd_trace_t *trace, const ucsd_frame_t *frame)
{
    const char *include = frame->file != NULL ? strstr(frame->file, "/include/") : NULL;
    size_t root_length = include != NULL ? (size_t)(include - frame->file) + 1 : 0;

    if (has_template_namespace(frame->function)) {
        return true;
    }
    for (size_t i = 0; i < trace->count && include != NULL; i++) {
        const char *other = trace->frames[i].file;

        if (other != NULL && strstr(other, "/include/") == NULL &&
            strncmp(other, frame->file, root_length) == 0 && !ucsd_starts_with(other, "/usr/")) {
            return false;
        }
    }
    return include != NULL;
}

/* PETSc's own traces name no modules. */
static bool is_petscs(const char *file)
{
    const char *root = strstr(file, "/petsc");

    return root != NULL && strstr(root, "/src/") != NULL && strstr(root, "/tutorials/") == NULL &&
           strstr(root, "/tests/") == NULL;
}

static ucsd_code_class_t python_class(const char *file)
{
    if (ucsd_is_pythons_own(file)) {
        return UCSD_CODE_RUNTIME;
    }
    return ucsd_is_python_package(file) ? UCSD_CODE_PACKAGED : UCSD_CODE_USERS;
}

ucsd_code_class_t ucsd_frame_class(const ucsd_trace_t *trace, const ucsd_frame_t *frame)
{
    if (frame->kind == UCSD_FRAME_PYTHON) {
        return python_class(frame->file ?: "");
    }

    /* A frame that was read from a log has its line, but no module. glibc's paths are relative. */
    if (frame->module == NULL ? !ucsd_frame_has_line(frame) || frame->file[0] == '.'
                              : ucsd_module_is(frame->module, UCSD_LIBRARY_RUNTIME)) {
        return UCSD_CODE_RUNTIME;
    }
    if (frame->is_folded || frame->is_signal_return ||
        strcmp(frame->function ?: "", "_start") == 0) {
        return UCSD_CODE_RUNTIME;
    }
    if (is_library_header(trace, frame)) {
        return UCSD_CODE_HEADER;
    }
    return (frame->module != NULL ? is_packaged(frame->module) : is_petscs(frame->file))
               ? UCSD_CODE_PACKAGED
               : UCSD_CODE_USERS;
}

/* Later is a better place to look. */
typedef enum {
    MERIT_NONE,
    MERIT_RUNTIME,
    MERIT_ADDRESS, /* in a stripped program, which at least tells its call sites apart */
    MERIT_HEADER,
    MERIT_NAME,
    MERIT_LINE
} merit_t;

static merit_t merit(const ucsd_trace_t *trace, const ucsd_frame_t *frame)
{
    ucsd_code_class_t class = ucsd_frame_class(trace, frame);

    if (class == UCSD_CODE_USERS &&
        (ucsd_frame_has_line(frame) || ucsd_frame_lacks_only_line(frame))) {
        return MERIT_LINE;
    }
    if (class >= UCSD_CODE_PACKAGED) {
        return frame->function != NULL ? MERIT_NAME : MERIT_ADDRESS;
    }
    if (frame->function == NULL) {
        return MERIT_NONE;
    }
    return class == UCSD_CODE_HEADER ? MERIT_HEADER : MERIT_RUNTIME;
}

static const ucsd_frame_t *find_best(const ucsd_trace_t *trace, size_t first)
{
    size_t count = ucsd_trace_count_without_startup(trace);
    const ucsd_frame_t *best = NULL;
    merit_t most = MERIT_NONE;

    for (size_t i = first; i < count && most < MERIT_LINE; i++) {
        merit_t each = merit(trace, &trace->frames[i]);

        if (best == NULL || each > most) {
            best = &trace->frames[i];
            most = each;
        }
    }
    return best;
}

const ucsd_frame_t *ucsd_trace_innermost_of_user(const ucsd_trace_t *trace)
{
    return find_best(trace, 0);
}

static bool is_ending_call(const ucsd_frame_t *frame)
{
    static const char *const calls[] = {
        "abort",          "__GI_abort",           "exit",        "__GI_exit", "_exit", "quick_exit",
        "_gfortran_stop", "_gfortran_error_stop", "__cxa_throw", NULL};
    const char *name = frame->function ?: "";

    return ucsd_is_one_of(name, calls) || strcasestr(name, "mpi_abort") != NULL ||
           (ucsd_starts_with(name, "_gfortran_") && strstr(name, "stop") != NULL);
}

/* The word that starts at @a name ends at a separator, or where the letter case turns up. */
static size_t word_length(const char *name)
{
    size_t length = 1;

    while (isalpha((unsigned char)name[length]) &&
           !(isupper((unsigned char)name[length]) && islower((unsigned char)name[length - 1]))) {
        length++;
    }
    return length;
}

/* As `die`, `errore`, `mp_abort`, `Error::one` and `PetscError`. */
static bool is_named_for_failing(const char *function)
{
    static const char *const words[] = {"die",       "fatal",  "abort", "panic", "error", "errore",
                                        "err",       "fail",   "bail",  "stop",  "quit",  "exit",
                                        "terminate", "halt",   "crash", "throw", "raise", "endrun",
                                        "shutdown",  "assert", NULL};
    char word[16];

    for (const char *at = ucsd_past_return_type(function); *at != '\0' && *at != '(';) {
        size_t length = isalpha((unsigned char)*at) ? word_length(at) : 1;

        snprintf(word, sizeof(word), "%.*s", (int)length, at);
        for (char *letter = word; *letter != '\0'; letter++) {
            *letter = (char)tolower((unsigned char)*letter);
        }
        if (ucsd_is_one_of(word, words)) {
            return true;
        }
        at += length;
    }
    return false;
}

/* In a thread of a library's own, the code that led to abort() says more than abort's insides. */
static const ucsd_frame_t *find_cause_of_ending(const ucsd_trace_t *trace)
{
    bool has_given_up = false;

    for (const ucsd_frame_t *frame = trace->frames; frame < trace->frames + trace->count; frame++) {
        if (has_given_up && frame->function != NULL && frame->module != NULL &&
            !ucsd_module_is(frame->module, UCSD_LIBRARY_LIBC | UCSD_LIBRARY_LANGUAGE) &&
            !ucsd_is_interpreter(frame->module->path)) {
            return frame;
        }
        has_given_up |= is_ending_call(frame);
    }
    return NULL;
}

const ucsd_frame_t *ucsd_trace_focus(const ucsd_trace_t *trace)
{
    const ucsd_frame_t *focus = find_best(trace, 0);
    bool has_given_up = false;

    if (focus != NULL && merit(trace, focus) == MERIT_RUNTIME) {
        focus = find_cause_of_ending(trace) ?: focus;
    }
    for (const ucsd_frame_t *inner = trace->frames; focus != NULL && inner < focus; inner++) {
        has_given_up |= is_ending_call(inner);
    }

    /* A helper that ends the program is the same for every error, so its caller says more. */
    while (has_given_up && is_named_for_failing(focus->function ?: "")) {
        const ucsd_frame_t *caller = find_best(trace, (size_t)(focus - trace->frames) + 1);

        if (caller == NULL ||
            merit(trace, caller) < UCSD_MIN(merit(trace, focus), (merit_t)MERIT_NAME)) {
            break;
        }
        focus = caller;
    }
    return focus;
}

const char *ucsd_trace_libc_call(const ucsd_trace_t *trace, ucsd_arena_t *arena)
{
    const ucsd_frame_t *users = ucsd_trace_innermost_of_user(trace);
    const ucsd_frame_t *entry = NULL;

    if (users == NULL || ucsd_frame_class(trace, users) < UCSD_CODE_PACKAGED) {
        return NULL;
    }

    /* glibc's headers wrap some calls in functions that are inlined. */
    for (const ucsd_frame_t *frame = trace->frames; frame < users; frame++) {
        if (ucsd_module_is(frame->module, UCSD_LIBRARY_LIBC)) {
            entry = frame;
        } else if (!frame->is_inlined) {
            return NULL;
        }
    }
    return entry != NULL && entry->function != NULL ? ucsd_libc_name(entry->function, arena) : NULL;
}

const char *ucsd_frame_place(const ucsd_frame_t *frame, const char *directory, ucsd_arena_t *arena)
{
    const char *module = frame->module != NULL ? ucsd_basename(frame->module->path) : NULL;

    if (frame->function == NULL && !ucsd_frame_has_line(frame)) {
        return module != NULL ? ucsd_strf(arena, "%s+0x%lx", module, frame->offset)
                              : "an unknown function";
    }

    const char *function = ucsd_short_name(frame->function ?: "a function", arena);
    if (ucsd_frame_has_line(frame)) {
        /* The line tells overloads apart, so parameters of more than plain types only take room. */
        if (strpbrk(strchr(function, '(') ?: "", ":<") != NULL) {
            function = ucsd_bare_name(frame->function, arena);
        }
        return ucsd_strf(arena, "%s (%s:%u)", function, ucsd_short_path(directory, frame->file),
                         frame->line);
    }
    if (ucsd_frame_lacks_only_line(frame)) {
        return ucsd_strf(arena, "%s (%s)", function, ucsd_short_path(directory, frame->file));
    }
    return module != NULL && strstr(module, ".so") != NULL && !frame->is_folded
               ? ucsd_strf(arena, "%s (%s)", function, module)
               : function;
}

/* The user's Python line from which native code was called, or NULL. */
static const ucsd_frame_t *find_python_caller(const ucsd_trace_t *trace, const ucsd_frame_t *callee)
{
    for (const ucsd_frame_t *frame = callee + 1;
         callee->kind == UCSD_FRAME_NATIVE && frame < trace->frames + trace->count; frame++) {
        if (frame->kind == UCSD_FRAME_PYTHON && ucsd_frame_class(trace, frame) == UCSD_CODE_USERS) {
            return frame;
        }
    }
    return NULL;
}

const char *ucsd_trace_place(const ucsd_trace_t *trace, const char *directory, ucsd_arena_t *arena)
{
    const ucsd_frame_t *frame = ucsd_trace_focus(trace);

    if (frame == NULL) {
        return "an unknown function";
    }

    const char *place = ucsd_frame_place(frame, directory, arena);
    const ucsd_frame_t *caller = find_python_caller(trace, frame);
    return caller != NULL ? ucsd_strf(arena, "%s, called from %s", place,
                                      ucsd_frame_place(caller, directory, arena))
                          : place;
}
