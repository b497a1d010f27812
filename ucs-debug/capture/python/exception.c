#include "capture/python/exception.h"

#include "capture/python/objects.h"
#include "capture/python/stack.h"

#define MESSAGE_MAX    400
#define ARGUMENTS_MAX  8
#define GENERATORS_MAX 1000

/* gloo begins its messages with "[/path/of/its/build/pair.cc:547] ", which helps no user. */
static const char *skip_source_line(const char *message)
{
    const char *end = strstr(message, "] ");
    const char *library = strstr(message, "/gloo/");

    return message[0] == '[' && library != NULL && end != NULL && library < end ? end + strlen("] ")
                                                                                : message;
}

/* A short sequence is often what the message is about: a command, or the shape of an array. */
static const char *describe_argument(const ucsd_python_t *python, uint64_t object)
{
    bool is_list = ucsd_py_is_instance(python, object, "list");
    uint64_t count = ucsd_py_size(python, object);
    uint64_t items = is_list ? ucsd_py_word(python, object + UCSD_PY_LIST_ITEMS)
                             : object + python->layout.tuple_items;
    ucsd_list_t parts = {0};

    if (!(is_list || ucsd_py_is_instance(python, object, "tuple")) || count > ARGUMENTS_MAX) {
        return ucsd_py_describe(python, object);
    }
    for (uint64_t i = 0; i < count; i++) {
        ucsd_list_add(&parts, python->arena,
                      ucsd_py_describe(python, ucsd_py_word(python, items + i * sizeof(uint64_t))));
    }
    return ucsd_strf(python->arena, is_list ? "[%s]" : "(%s)",
                     ucsd_list_join(&parts, python->arena, ", "));
}

/* What the built-in classes print. A class's own __str__ is Python code, which we do not run. */
static const char *read_message(const ucsd_python_t *python, uint64_t exception)
{
    uint64_t arguments = ucsd_py_word(python, exception + UCSD_PY_EXCEPTION_ARGUMENTS);
    uint64_t count = ucsd_py_size(python, arguments);
    uint64_t first = ucsd_py_tuple_item(python, arguments, 0);
    const char *last =
        ucsd_py_string(python, ucsd_py_tuple_item(python, arguments, count - 1), MESSAGE_MAX);
    ucsd_list_t parts = {0};

    if (count == 1 && last != NULL && !ucsd_py_is_instance(python, exception, "KeyError")) {
        return skip_source_line(last);
    }
    if (count == 2 && last != NULL && ucsd_py_is_instance(python, exception, "OSError")) {
        uint64_t name = ucsd_py_word(python, exception + python->layout.os_error_file);
        const char *file = ucsd_py_string(python, name, MESSAGE_MAX);

        return ucsd_strf(python->arena, "[Errno %s] %s%s", ucsd_py_describe(python, first), last,
                         file != NULL ? ucsd_strf(python->arena, ": '%s'", file) : "");
    }
    for (uint64_t i = 0; i < UCSD_MIN(count, (uint64_t)ARGUMENTS_MAX); i++) {
        ucsd_list_add(&parts, python->arena,
                      describe_argument(python, ucsd_py_tuple_item(python, arguments, i)));
    }
    return ucsd_list_join(&parts, python->arena, ", ");
}

static const char *describe(const ucsd_python_t *python, uint64_t exception)
{
    const char *message = read_message(python, exception);
    char *text = ucsd_strf(python->arena, "%s%s%s", ucsd_py_class_name(python, exception),
                           message[0] != '\0' ? ": " : "", message);

    for (char *at = text; *at != '\0'; at++) {
        if ((unsigned char)*at < ' ') {
            *at = ' '; /* it becomes part of a sentence */
        }
    }
    return text;
}

static ucsd_trace_t read_traceback(const ucsd_python_t *python, uint64_t entry)
{
    const ucsd_py_layout_t *layout = &python->layout;
    UCSD_SCOPED_VECTOR(outermost_first, ucsd_py_call_t);
    UCSD_SCOPED_VECTOR(calls, ucsd_py_call_t);

    for (; entry != 0; entry = ucsd_py_word(python, entry + UCSD_PY_TRACEBACK_NEXT)) {
        ucsd_py_call_t call = {.frame = ucsd_py_word(python, entry + UCSD_PY_TRACEBACK_FRAME),
                               .position = ucsd_py_int(python, entry + UCSD_PY_TRACEBACK_POSITION)};

        if (layout->frame_object_frame != 0) {
            call.frame = ucsd_py_word(python, call.frame + layout->frame_object_frame);
        }
        call.code = ucsd_py_reference(python, call.frame + layout->frame_code);
        if (outermost_first.count == UCSD_PY_CALLS_MAX ||
            ucsd_py_word(python, call.code + UCSD_PY_OBJECT_TYPE) != python->code_type) {
            return (ucsd_trace_t){0};
        }
        ucsd_checked(ucsd_vector_push(&outermost_first, &call));
    }
    for (size_t i = outermost_first.count; i-- > 0;) {
        ucsd_checked(ucsd_vector_push(&calls, ucsd_vector_at(&outermost_first, i)));
    }
    return ucsd_py_describe_calls(python, &calls);
}

ucsd_py_exception_t ucsd_py_read_exception(const ucsd_python_t *python, uint64_t exception)
{
    if (!ucsd_py_is_instance(python, exception, "BaseException")) {
        return (ucsd_py_exception_t){0};
    }

    uint64_t traceback = ucsd_py_word(python, exception + python->layout.exception_traceback);
    return (ucsd_py_exception_t){describe(python, exception),
                                 ucsd_py_word(python, exception + python->layout.exception_context),
                                 read_traceback(python, traceback)};
}

ucsd_py_exception_t ucsd_py_raised_exception(const ucsd_python_t *python, uint64_t state)
{
    return ucsd_py_read_exception(python,
                                  ucsd_py_word(python, state + python->layout.thread_raised));
}

ucsd_py_exception_t ucsd_py_handled_exception(const ucsd_python_t *python, uint64_t state)
{
    const ucsd_py_layout_t *layout = &python->layout;
    uint64_t item = ucsd_py_word(python, state + layout->thread_handled);
    ucsd_py_exception_t exception = {0};

    /* Each generator that runs has an item of its own, and the thread has the last. */
    for (int i = 0; i < GENERATORS_MAX && item != 0 && exception.text == NULL; i++) {
        exception =
            ucsd_py_read_exception(python, ucsd_py_word(python, item + layout->handled_value));
        item = ucsd_py_word(python, item + layout->handled_previous);
    }
    return exception;
}
