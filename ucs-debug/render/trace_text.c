#include "render/trace_text.h"

#include "model/names.h"
#include "model/source.h"
#include "model/trace.h"

#define VALUE_MAX_SHOWN  100
#define ALIGNED_NAME_MAX 40
#define NAME_MAX_SHOWN   1000 /* so that a template's name cannot push its line off the end */

/* By ucsd_detail_t. The outermost frames always show, since they say what the program was doing. */
static const struct {
    size_t inner, outer;
    unsigned source_lines;
    size_t frames_with_values;
} limits[] = {
    {16, 8, 0, 0}, {96, 32, 1, 3}, {UCSD_STACK_FRAMES_MAX, UCSD_STACK_FRAMES_MAX, 3, SIZE_MAX}};

static const char *name_of(const ucsd_frame_t *frame, ucsd_detail_t detail, ucsd_arena_t *arena)
{
    return detail == UCSD_DETAIL_FULL ? ucsd_frame_name(frame)
                                      : ucsd_short_name(ucsd_frame_name(frame), arena);
}

static void print_frame(ucsd_output_t *output, const ucsd_record_t *record,
                        const ucsd_frame_t *frame, const char *label, const char *name, int width,
                        ucsd_detail_t detail)
{
    char buffer[UCSD_LINE_MAX];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));
    bool has_line = ucsd_frame_has_line(frame);
    bool has_place = has_line || frame->module != NULL || frame->ip != 0 || frame->function == NULL;

    ucsd_text_add(&text, "  %s %-*.*s", label, has_place ? width : 0, NAME_MAX_SHOWN, name);
    if (has_line) {
        ucsd_text_add(&text, "  %s:%u", ucsd_short_path(record->directory, frame->file),
                      frame->line);
    }
    if (frame->kind == UCSD_FRAME_PYTHON) {
        ucsd_output_line(output, "%s%s%s", buffer, has_line ? "" : "  ", has_line ? "" : frame->file ?: "");
        return;
    }
    if (frame->module == NULL) {
        if (has_place) {
            ucsd_text_add(&text, "  0x%lx", frame->ip);
        }
    } else if (frame->is_folded && frame->function != NULL) {
        ucsd_text_add(&text, "  (in %s)", ucsd_basename(frame->module->path));
    } else if (!has_line || detail == UCSD_DETAIL_FULL) {
        ucsd_text_add(&text, "  %s+0x%lx", frame->module->path, frame->offset);
    }
    if (frame->is_inlined) {
        ucsd_text_add(&text, " (inlined)");
    }
    if (ucsd_frame_is_guessed(frame)) {
        ucsd_text_add(&text, " (guessed: %s)", ucsd_method_name(frame->method));
    } else if (detail == UCSD_DETAIL_FULL) {
        ucsd_text_add(&text, " [%s]", ucsd_method_name(frame->method));
    }
    ucsd_output_line(output, "%s", buffer);
}

static void print_excerpt(ucsd_output_t *output, const ucsd_frame_t *frame, unsigned context)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_list_t lines = ucsd_excerpt(&arena, frame, context);

    UCSD_FOR_EACH (const char, line, &lines) {
        ucsd_output_line(output, "     %s", line);
    }
}

static void print_gaps(ucsd_output_t *output, const ucsd_frame_t *frame)
{
    if (frame->cycle == 1) {
        ucsd_output_line(output, "  ... recursion: the frame above repeats %lu more times",
                         frame->repeats);
    } else if (frame->cycle > 1) {
        ucsd_output_line(output, "  ... recursion: the %zu frames above repeat %lu more times",
                         frame->cycle, frame->repeats);
    }
    if (frame->omitted > 0) {
        ucsd_output_line(output, "  ... %lu frames not shown", frame->omitted);
    }
}

static void print_variables(ucsd_output_t *output, const ucsd_frame_t *frame, bool is_focus,
                            ucsd_detail_t detail)
{
    UCSD_FOR_EACH (const ucsd_variable_t, variable, frame->variables) {
        const char *value = variable->value;
        int length = (int)strlen(value);

        /* Cut after a whole member, since part of a number would be another number. */
        if (detail != UCSD_DETAIL_FULL && length > VALUE_MAX_SHOWN) {
            const char *comma = memrchr(value, ',', VALUE_MAX_SHOWN);

            length = comma != NULL ? (int)(comma - value) : length;
        }
        if (detail == UCSD_DETAIL_FULL || variable->is_argument ||
            (variable->is_on_line && is_focus)) {
            ucsd_output_line(output, "       %s = %.*s%s", variable->name, length, value,
                             value[length] != '\0' ? ", ..." : "");
        }
    }
}

static int name_width(const ucsd_trace_t *trace, size_t count, ucsd_detail_t detail,
                      ucsd_arena_t *arena)
{
    size_t width = 0;

    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(name_of(&trace->frames[i], detail, arena));
        width = length <= ALIGNED_NAME_MAX ? UCSD_MAX(width, length) : width;
    }
    return (int)width;
}

void ucsd_print_trace(ucsd_output_t *output, const ucsd_record_t *record, const ucsd_trace_t *trace,
                      ucsd_detail_t detail, bool with_source)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    size_t count =
        detail == UCSD_DETAIL_FULL ? trace->count : ucsd_trace_count_without_startup(trace);
    const ucsd_frame_t *focus = ucsd_trace_focus(trace);
    int width = name_width(trace, count, detail, &arena);
    size_t with_values = 0;
    uint64_t number = 0;
    uint64_t hidden = 0;
    char label[24];

    for (size_t i = 0; i < count; i++) {
        const ucsd_frame_t *frame = &trace->frames[i];
        uint64_t span = 1 + frame->cycle * frame->repeats + frame->omitted;

        ucsd_format(label, sizeof(label), "#%-*lu", count > 10 ? 2 : 1, number);
        number += span;
        if (i >= limits[detail].inner && i + limits[detail].outer < count && frame != focus) {
            hidden += span;
            continue;
        }
        print_gaps(output, &(ucsd_frame_t){.omitted = hidden});
        hidden = 0;
        print_frame(output, record, frame, label, name_of(frame, detail, &arena), width, detail);
        if (frame == focus && with_source && limits[detail].source_lines > 0) {
            print_excerpt(output, frame, limits[detail].source_lines);
        }
        if (frame->variables != NULL && (with_values++ < limits[detail].frames_with_values ||
                                         (frame == focus && detail != UCSD_DETAIL_BRIEF))) {
            print_variables(output, frame, frame == focus, detail);
        }
        print_gaps(output, frame);
    }

    if (trace->count == 0) {
        ucsd_output_line(output,
                         "  (no stack: the thread did not stop; it may be stuck in the kernel)");
    } else if (trace->end != UCSD_STEP_END) {
        ucsd_output_line(output, "  ... the callers are unknown: the stack is %s",
                         trace->end == UCSD_STEP_ERROR ? "unreadable"
                                                       : "damaged, or their code is unavailable");
    }
}
