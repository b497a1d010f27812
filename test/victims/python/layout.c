/*
 * Built against one Python's headers, together with the product's table of offsets. Prints each
 * offset that differs, in the form in which the table needs it.
 */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#include "capture/python/layout.h"

static int differences;

static void compare(const char *name, size_t ours, size_t theirs)
{
    if (ours != theirs) {
        printf(".%s = %zu,\n", name, theirs);
        differences++;
    }
}

#define FIXED(name, type, member)  compare(#name, UCSD_PY_##name, offsetof(type, member))
#define OFFSET(name, type, member) compare(#name, layout->name, offsetof(type, member))

static void check_objects(const ucsd_py_layout_t *layout)
{
    FIXED(OBJECT_TYPE, PyObject, ob_type);
    FIXED(OBJECT_SIZE, PyVarObject, ob_size);
    FIXED(OBJECT_SIZE, PyASCIIObject, length);
    FIXED(OBJECT_SIZE, PyDictObject, ma_used);
    FIXED(TYPE_NAME, PyTypeObject, tp_name);
    FIXED(TYPE_FLAGS, PyTypeObject, tp_flags);
    FIXED(TYPE_BASE, PyTypeObject, tp_base);
    FIXED(FLOAT_VALUE, PyFloatObject, ob_fval);
#if PY_MINOR_VERSION >= 12
    FIXED(INT_DIGITS, PyLongObject, long_value.ob_digit);
#else
    FIXED(INT_DIGITS, PyLongObject, ob_digit);
#endif
    FIXED(BYTES_DATA, PyBytesObject, ob_sval);
    FIXED(STRING_STATE, PyASCIIObject, state);
    FIXED(LIST_ITEMS, PyListObject, ob_item);
    FIXED(DICT_KEYS, PyDictObject, ma_keys);
    FIXED(CELL_VALUE, PyCellObject, ob_ref);
    FIXED(EXCEPTION_ARGUMENTS, PyBaseExceptionObject, args);
    FIXED(TRACEBACK_NEXT, PyTracebackObject, tb_next);
    FIXED(TRACEBACK_FRAME, PyTracebackObject, tb_frame);
    FIXED(TRACEBACK_POSITION, PyTracebackObject, tb_lasti);
    OFFSET(tuple_items, PyTupleObject, ob_item);
    compare("ascii_data", layout->ascii_data, sizeof(PyASCIIObject));
    compare("compact_data", layout->compact_data, sizeof(PyCompactUnicodeObject));
    OFFSET(exception_traceback, PyBaseExceptionObject, traceback);
    OFFSET(exception_context, PyBaseExceptionObject, context);
    OFFSET(os_error_file, PyOSErrorObject, filename);
}

static void check_threads(const ucsd_py_layout_t *layout)
{
    OFFSET(runtime_interpreters, _PyRuntimeState, interpreters.head);
    OFFSET(runtime_main_thread, _PyRuntimeState, main_thread);
    OFFSET(interpreter_sys, PyInterpreterState, sysdict);
    OFFSET(interpreter_next, PyInterpreterState, next);
#if PY_MINOR_VERSION >= 11
    OFFSET(interpreter_threads, PyInterpreterState, threads.head);
#else
    OFFSET(interpreter_threads, PyInterpreterState, tstate_head);
    OFFSET(thread_frame, PyThreadState, frame);
#endif
    OFFSET(thread_next, PyThreadState, next);
    OFFSET(thread_id, PyThreadState, thread_id);
    OFFSET(thread_handled, PyThreadState, exc_info);
#if PY_MINOR_VERSION >= 12
    OFFSET(thread_raised, PyThreadState, current_exception);
#else
    OFFSET(thread_raised, PyThreadState, curexc_value);
#endif
#if PY_MINOR_VERSION >= 13
    OFFSET(thread_frame, PyThreadState, current_frame);
#elif PY_MINOR_VERSION >= 11
    OFFSET(thread_cframe, PyThreadState, cframe);
    OFFSET(cframe_frame, _PyCFrame, current_frame);
    OFFSET(cframe_previous, _PyCFrame, previous);
#elif PY_MINOR_VERSION == 10
    OFFSET(thread_cframe, PyThreadState, cframe);
    OFFSET(thread_last_cframe, PyThreadState, root_cframe);
    OFFSET(cframe_previous, CFrame, previous);
#endif
    OFFSET(handled_value, _PyErr_StackItem, exc_value);
    OFFSET(handled_previous, _PyErr_StackItem, previous_item);
}

static void check_frames(const ucsd_py_layout_t *layout)
{
#if PY_MINOR_VERSION >= 11
    OFFSET(frame_previous, _PyInterpreterFrame, previous);
    OFFSET(frame_locals, _PyInterpreterFrame, localsplus);
    OFFSET(frame_object_frame, PyFrameObject, f_frame);
#else
    OFFSET(frame_previous, PyFrameObject, f_back);
    OFFSET(frame_locals, PyFrameObject, f_localsplus);
    OFFSET(frame_code, PyFrameObject, f_code);
    OFFSET(frame_position, PyFrameObject, f_lasti);
#endif
#if PY_MINOR_VERSION >= 13
    OFFSET(frame_code, _PyInterpreterFrame, f_executable);
    OFFSET(frame_position, _PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
    OFFSET(frame_code, _PyInterpreterFrame, f_code);
    OFFSET(frame_position, _PyInterpreterFrame, prev_instr);
#endif
#if PY_MINOR_VERSION >= 12
    OFFSET(frame_owner, _PyInterpreterFrame, owner);
#elif PY_MINOR_VERSION == 11
    OFFSET(frame_is_entry, _PyInterpreterFrame, is_entry);
#endif
}

static void check_code(const ucsd_py_layout_t *layout)
{
    OFFSET(code_file, PyCodeObject, co_filename);
    OFFSET(code_name, PyCodeObject, co_name);
    OFFSET(code_first_line, PyCodeObject, co_firstlineno);
    OFFSET(code_argument_count, PyCodeObject, co_argcount);
    OFFSET(code_keyword_count, PyCodeObject, co_kwonlyargcount);
#if PY_MINOR_VERSION >= 10
    OFFSET(code_lines, PyCodeObject, co_linetable);
#else
    OFFSET(code_lines, PyCodeObject, co_lnotab);
#endif
#if PY_MINOR_VERSION >= 11
    OFFSET(code_instructions, PyCodeObject, co_code_adaptive);
    OFFSET(code_local_names, PyCodeObject, co_localsplusnames);
#else
    OFFSET(code_local_names, PyCodeObject, co_varnames);
#endif
}

static void check(const ucsd_py_layout_t *layout)
{
    check_threads(layout);
    check_frames(layout);
    check_code(layout);
    check_objects(layout);
}

int main(void)
{
    ucsd_py_layout_t layout = {.minor = PY_MINOR_VERSION};

    if (ucsd_py_layout(PY_MINOR_VERSION) != NULL) {
        layout = *ucsd_py_layout(PY_MINOR_VERSION);
    }
#if PY_MINOR_VERSION >= 13
    ucsd_py_layout_adopt(&layout, (const uint64_t *)&_PyRuntime);
#endif
    check(&layout);
    return differences != 0;
}
