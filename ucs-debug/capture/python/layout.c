#include "capture/python/layout.h"

#include <stddef.h>

/* clang-format off */
static const ucsd_py_layout_t layouts[] = {
    {.minor = 9,
     .runtime_interpreters = 32, .runtime_main_thread = 72, .interpreter_threads = 8,
     .thread_frame = 24, .thread_next = 8, .thread_id = 176, .thread_handled = 144,
     .thread_raised = 96, .handled_value = 8, .handled_previous = 24,
     .frame_previous = 24, .frame_locals = 360, .frame_code = 32, .frame_position = 104,
     .code_file = 104, .code_name = 112, .code_first_line = 40, .code_argument_count = 16,
     .code_keyword_count = 24, .code_lines = 120, .code_local_names = 72,
     .tuple_items = 24, .ascii_data = 48, .compact_data = 72, .exception_traceback = 32,
     .exception_context = 40, .os_error_file = 80, .interpreter_sys = 872},
    {.minor = 10, .thread_last_cframe = 264,
     .runtime_interpreters = 32, .runtime_main_thread = 72, .interpreter_threads = 8,
     .thread_frame = 24, .thread_next = 8, .thread_id = 176, .thread_handled = 144,
     .thread_raised = 96, .thread_cframe = 48, .cframe_previous = 8, .handled_value = 8,
     .handled_previous = 24,
     .frame_previous = 24, .frame_locals = 352, .frame_code = 32, .frame_position = 96,
     .code_file = 104, .code_name = 112, .code_first_line = 40, .code_argument_count = 16,
     .code_keyword_count = 24, .code_lines = 120, .code_local_names = 72,
     .tuple_items = 24, .ascii_data = 48, .compact_data = 72, .exception_traceback = 32,
     .exception_context = 40, .os_error_file = 80, .interpreter_sys = 872},
    {.minor = 11,
     .runtime_interpreters = 40, .runtime_main_thread = 80, .interpreter_threads = 16,
     .thread_next = 8, .thread_id = 152, .thread_handled = 120, .thread_raised = 104,
     .thread_cframe = 56, .cframe_frame = 8, .cframe_previous = 16, .handled_previous = 8,
     .frame_previous = 48, .frame_locals = 72, .frame_object_frame = 24, .frame_code = 32,
     .frame_position = 56, .frame_is_entry = 68,
     .code_file = 112, .code_name = 120, .code_first_line = 72, .code_argument_count = 56,
     .code_keyword_count = 64, .code_lines = 136, .code_instructions = 184, .code_local_names = 96,
     .tuple_items = 24, .ascii_data = 48, .compact_data = 72, .exception_traceback = 40,
     .exception_context = 48, .os_error_file = 88, .interpreter_sys = 904},
    {.minor = 12,
     .runtime_interpreters = 40, .runtime_main_thread = 64, .interpreter_threads = 72,
     .thread_next = 8, .thread_id = 136, .thread_handled = 104, .thread_raised = 96,
     .thread_cframe = 56, .cframe_previous = 8, .handled_previous = 8,
     .frame_previous = 8, .frame_locals = 72, .frame_object_frame = 24, .frame_position = 56,
     .frame_owner = 70,
     .code_file = 112, .code_name = 120, .code_first_line = 68, .code_argument_count = 52,
     .code_keyword_count = 60, .code_lines = 136, .code_instructions = 192, .code_local_names = 96,
     .tuple_items = 24, .ascii_data = 40, .compact_data = 56, .exception_traceback = 40,
     .exception_context = 48, .os_error_file = 88, .interpreter_sys = 352},
    {.minor = 13,
     .runtime_interpreters = 632, .runtime_main_thread = 656, .interpreter_next = 7264,
     .interpreter_threads = 7344,
     .thread_next = 8, .thread_id = 152, .thread_handled = 120, .thread_raised = 112,
     .thread_frame = 72, .handled_previous = 8,
     .frame_previous = 8, .frame_locals = 72, .frame_object_frame = 24, .frame_position = 56,
     .frame_owner = 70,
     .code_file = 112, .code_name = 120, .code_first_line = 68, .code_argument_count = 52,
     .code_keyword_count = 60, .code_lines = 136, .code_instructions = 200, .code_local_names = 96,
     .tuple_items = 24, .ascii_data = 40, .compact_data = 56, .exception_traceback = 40,
     .exception_context = 48, .os_error_file = 88, .interpreter_sys = 7640},
    {.minor = 14,
     .runtime_interpreters = 808, .runtime_main_thread = 832, .interpreter_next = 7272,
     .interpreter_threads = 7344,
     .thread_next = 8, .thread_id = 152, .thread_handled = 120, .thread_raised = 112,
     .thread_frame = 72, .handled_previous = 8,
     .frame_previous = 8, .frame_locals = 80, .frame_object_frame = 24, .frame_position = 56,
     .frame_owner = 74,
     .code_file = 112, .code_name = 120, .code_first_line = 68, .code_argument_count = 52,
     .code_keyword_count = 60, .code_lines = 136, .code_instructions = 208, .code_local_names = 96,
     .tuple_items = 32, .ascii_data = 40, .compact_data = 56, .exception_traceback = 40,
     .exception_context = 48, .os_error_file = 88, .interpreter_sys = 7672},
};
/* clang-format on */

const ucsd_py_layout_t *ucsd_py_layout(unsigned minor)
{
    for (size_t i = 0; i < sizeof(layouts) / sizeof(layouts[0]); i++) {
        if (layouts[i].minor == minor) {
            return &layouts[i];
        }
    }
    return NULL;
}

void ucsd_py_layout_adopt(ucsd_py_layout_t *layout,
                          const uint64_t published[UCSD_PY_PUBLISHED_WORDS])
{
    /* The table is a series of sections, whose sizes hold within a minor version. */
    const uint64_t *runtime = published + 3;
    const uint64_t *interpreter = runtime + 3;
    const uint64_t *thread = interpreter + (layout->minor == 13 ? 13 : 16);
    const uint64_t *frame = thread + 9;
    const uint64_t *code = frame + (layout->minor == 13 ? 6 : 8);

    layout->runtime_interpreters = runtime[2];
    layout->interpreter_next = interpreter[2];
    layout->interpreter_threads = interpreter[3];
    layout->interpreter_sys = interpreter[layout->minor == 13 ? 6 : 7];
    layout->thread_next = thread[2];
    layout->thread_frame = thread[4];
    layout->thread_id = thread[5];
    layout->frame_previous = frame[1];
    layout->frame_code = frame[2];
    layout->frame_position = frame[3];
    layout->frame_locals = frame[4];
    layout->frame_owner = frame[5];
    layout->code_file = code[1];
    layout->code_name = code[2];
    layout->code_lines = code[4];
    layout->code_first_line = code[5];
    layout->code_argument_count = code[6];
    layout->code_local_names = code[7];
    layout->code_instructions = code[9];
}
