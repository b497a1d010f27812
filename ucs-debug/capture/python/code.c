#include "capture/python/code.h"

#include "capture/python/objects.h"

#define INNER_FRAMES_MAX 448
#define OUTER_FRAMES_MAX 64
#define VALUE_FRAMES_MAX 16
#define ARGUMENTS_MAX    32
#define NAME_LENGTH_MAX  256
#define TABLE_SIZE_MAX   ((uint64_t)16 << 20)

#define NO_LINE       0    /* the compiler has added this instruction */
#define OUT_OF_BOUNDS (-1) /* the position is not in this code */

typedef struct {
    const uint8_t *at, *end;
} table_t;

/* Pairs: a step in bytes, and the step in lines that applies from there on. */
static int64_t line_in_3_9(table_t table, int64_t line, int64_t position)
{
    for (; table.at + 1 < table.end && (position -= table.at[0]) >= 0; table.at += 2) {
        line += (int8_t)table.at[1];
    }
    return line;
}

/* Pairs: the length of a range in bytes, and the step in lines that applies to it. */
static int64_t line_in_3_10(table_t table, int64_t line, int64_t position)
{
    for (; table.at + 1 < table.end; table.at += 2) {
        bool has_line = (int8_t)table.at[1] != INT8_MIN;

        line += has_line ? (int8_t)table.at[1] : 0;
        position -= table.at[0];
        if (position < 0) {
            return has_line ? line : NO_LINE;
        }
    }
    return OUT_OF_BOUNDS;
}

/* Groups of six bits, the lowest first. The lowest bit of all is the sign. */
static int64_t signed_number(table_t table)
{
    uint64_t value = 0;

    for (unsigned shift = 0; table.at < table.end && shift < 36; shift += 6) {
        value |= (uint64_t)(*table.at & 0x3f) << shift;
        if ((*table.at++ & 0x40) == 0) {
            break;
        }
    }
    return (value & 1) != 0 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only an entry's first byte has the top bit. It holds a form, and a number of instructions. */
static int64_t line_since_3_11(table_t table, int64_t line, int64_t position)
{
    enum {
        FORM_SAME_LINE = 10, /* and the next two forms step by one and by two lines */
        FORM_NUMBER = 13,    /* this form and the next are followed by the step */
        FORM_NO_LINE = 15
    };

    while (table.at < table.end) {
        uint8_t first = *table.at++;
        int form = (first >> 3) & 0xf;

        if ((first & 0x80) == 0) {
            continue;
        }
        if (form >= FORM_SAME_LINE && form != FORM_NO_LINE) {
            line += form >= FORM_NUMBER ? signed_number(table) : form - FORM_SAME_LINE;
        }
        position -= (int64_t)2 * ((first & 7) + 1);
        if (position < 0) {
            return form != FORM_NO_LINE ? line : NO_LINE;
        }
    }
    return OUT_OF_BOUNDS;
}

static int64_t find_line(const ucsd_python_t *python, const ucsd_py_call_t *call)
{
    const ucsd_py_layout_t *layout = &python->layout;
    int64_t first_line = ucsd_py_int(python, call->code + layout->code_first_line);
    uint64_t bytes = ucsd_py_word(python, call->code + layout->code_lines);
    uint64_t size = ucsd_py_size(python, bytes);

    if (call->position < -2 || size > TABLE_SIZE_MAX) {
        return OUT_OF_BOUNDS;
    }
    if (call->position < 0 || size == 0) {
        return first_line;
    }

    uint8_t *copy = ucsd_checked(malloc(size));
    table_t table = {copy, copy + size};
    int64_t line = OUT_OF_BOUNDS;
    if (ucsd_space_get(python->space, bytes + UCSD_PY_BYTES_DATA, copy, size)) {
        line = layout->minor == 9    ? line_in_3_9(table, first_line, call->position)
               : layout->minor == 10 ? line_in_3_10(table, first_line, call->position)
                                     : line_since_3_11(table, first_line, call->position);
    }
    free(copy);
    return line;
}

static ucsd_list_t *read_arguments(const ucsd_python_t *python, const ucsd_py_call_t *call)
{
    const ucsd_py_layout_t *layout = &python->layout;
    uint64_t names = ucsd_py_word(python, call->code + layout->code_local_names);
    int64_t count = (int64_t)ucsd_py_int(python, call->code + layout->code_argument_count) +
                    ucsd_py_int(python, call->code + layout->code_keyword_count);
    ucsd_list_t *arguments = UCSD_NEW(python->arena, ucsd_list_t);

    for (uint64_t i = 0; (int64_t)i < UCSD_MIN(count, (int64_t)ARGUMENTS_MAX); i++) {
        const char *name =
            ucsd_py_string(python, ucsd_py_tuple_item(python, names, i), NAME_LENGTH_MAX);
        uint64_t value =
            ucsd_py_reference(python, call->frame + layout->frame_locals + i * sizeof(uint64_t));

        /* An argument that an inner function uses is kept in a cell. */
        if (strcmp(ucsd_py_class_name(python, value), "cell") == 0) {
            value = ucsd_py_word(python, value + UCSD_PY_CELL_VALUE);
        }
        if (name != NULL && value != 0) {
            ucsd_variable_t *argument = UCSD_NEW(python->arena, ucsd_variable_t);

            *argument = (ucsd_variable_t){
                .name = name, .value = ucsd_py_describe(python, value), .is_argument = true};
            ucsd_list_add(arguments, python->arena, argument);
        }
    }
    return arguments;
}

static bool describe_call(const ucsd_python_t *python, const ucsd_py_call_t *call,
                          ucsd_frame_t *frame)
{
    uint64_t name = ucsd_py_word(python, call->code + python->layout.code_name);
    uint64_t file = ucsd_py_word(python, call->code + python->layout.code_file);
    int64_t line = find_line(python, call);

    *frame = (ucsd_frame_t){.function = ucsd_py_string(python, name, NAME_LENGTH_MAX),
                            .file = ucsd_py_string(python, file, PATH_MAX),
                            .line = (unsigned)line,
                            .sp = call->sp,
                            .kind = UCSD_FRAME_PYTHON,
                            .method = UCSD_METHOD_CFI};
    return frame->function != NULL && frame->file != NULL && line >= 0;
}

ucsd_trace_t ucsd_py_describe_calls(const ucsd_python_t *python, const ucsd_vector_t *calls)
{
    size_t count = UCSD_MIN(calls->count, (size_t)INNER_FRAMES_MAX + OUTER_FRAMES_MAX);
    size_t omitted = calls->count - count;
    ucsd_frame_t *frames = UCSD_NEW_ARRAY(python->arena, ucsd_frame_t, count);

    for (size_t i = 0; i < count; i++) {
        const ucsd_py_call_t *call = ucsd_vector_at(calls, i < INNER_FRAMES_MAX ? i : i + omitted);

        if (!describe_call(python, call, &frames[i])) {
            return (ucsd_trace_t){0};
        }
        frames[i].omitted = i + 1 == INNER_FRAMES_MAX ? omitted : 0;
        if (python->reads_values && i < VALUE_FRAMES_MAX) {
            frames[i].variables = read_arguments(python, call);
        }
    }
    return (ucsd_trace_t){frames, count, UCSD_STEP_END};
}
