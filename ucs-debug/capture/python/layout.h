/* Where CPython keeps what we read. test/victims/python/layout.c checks it against the headers. */
#ifndef UCSD_CAPTURE_PYTHON_LAYOUT_H
#define UCSD_CAPTURE_PYTHON_LAYOUT_H

#include <stdint.h>

/* The same in every version. */
enum {
    UCSD_PY_OBJECT_TYPE = 8,
    UCSD_PY_OBJECT_SIZE = 16, /* of a tuple, a list, bytes, a string or a dict */
    UCSD_PY_TYPE_NAME = 24,
    UCSD_PY_TYPE_FLAGS = 168,
    UCSD_PY_TYPE_BASE = 256,
    UCSD_PY_FLOAT_VALUE = 16,
    UCSD_PY_INT_DIGITS = 24,
    UCSD_PY_BYTES_DATA = 32,
    UCSD_PY_STRING_STATE = 32,
    UCSD_PY_LIST_ITEMS = 24,
    UCSD_PY_DICT_KEYS = 32,
    UCSD_PY_CELL_VALUE = 16,
    UCSD_PY_EXCEPTION_ARGUMENTS = 24,
    UCSD_PY_TRACEBACK_NEXT = 16,
    UCSD_PY_TRACEBACK_FRAME = 24,
    UCSD_PY_TRACEBACK_POSITION = 32
};

/** Offsets in the structure that each name starts with. What a version lacks is 0. */
typedef struct {
    uint64_t minor; /* of version 3 */
    uint64_t runtime_interpreters, runtime_main_thread;
    uint64_t interpreter_next, interpreter_threads, interpreter_sys;
    uint64_t thread_next, thread_id, thread_frame, thread_cframe, thread_raised, thread_handled;
    uint64_t thread_last_cframe, cframe_frame, cframe_previous;
    uint64_t handled_value, handled_previous;
    uint64_t frame_previous, frame_code, frame_position, frame_locals, frame_owner, frame_is_entry;
    uint64_t frame_object_frame;
    uint64_t code_file, code_name, code_first_line, code_lines, code_instructions;
    uint64_t code_argument_count, code_keyword_count, code_local_names;
    uint64_t tuple_items, ascii_data, compact_data;
    uint64_t exception_traceback, exception_context, os_error_file;
} ucsd_py_layout_t;

/** NULL for a version that is not known. */
const ucsd_py_layout_t *ucsd_py_layout(unsigned minor);

#define UCSD_PY_PUBLISHED_WORDS 64

/** From 3.13 on the runtime starts with a table of offsets, which overrides ours. */
void ucsd_py_layout_adopt(ucsd_py_layout_t *layout,
                          const uint64_t published[UCSD_PY_PUBLISHED_WORDS]);

#endif
