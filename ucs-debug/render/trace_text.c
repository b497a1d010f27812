#include "render/trace_text.h"

#include "model/trace.h"
#include "render/excerpt.h"

#define ALIGNED_NAME_MAX 40
#define NAME_MAX_SHOWN   1000 /* so that a template's name cannot push its line off the end */

/* By ucsd_detail_t. The outermost frames always show, since they say what the program was doing. */
static const struct {
    size_t inner, outer;
    unsigned source_lines;
} limits[] = {{16, 8, 0}, {96, 32, 1}, {UCSD_STACK_FRAMES_MAX, UCSD_STACK_FRAMES_MAX, 3}};

static void print_frame(ucsd_output_t *output, const ucsd_record_t *record,
                        const ucsd_frame_t *frame, const char *label, int width,
                        ucsd_detail_t detail)
{
    char buffer[UCSD_LINE_MAX];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));
    bool has_line = ucsd_frame_has_line(frame);

    ucsd_text_add(&text, "  %s %-*.*s", label, width, NAME_MAX_SHOWN, ucsd_frame_name(frame));
    if (has_line) {
        ucsd_text_add(&text, "  %s:%u", ucsd_short_path(record->directory, frame->file),
                      frame->line);
    }
    if (frame->module == NULL) {
        ucsd_text_add(&text, "  0x%lx", frame->ip);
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

static int name_width(const ucsd_trace_t *trace, size_t count)
{
    size_t width = 0;

    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(ucsd_frame_name(&trace->frames[i]));
        width = length <= ALIGNED_NAME_MAX ? UCSD_MAX(width, length) : width;
    }
    return (int)width;
}

void ucsd_print_trace(ucsd_output_t *output, const ucsd_record_t *record, const ucsd_trace_t *trace,
                      ucsd_detail_t detail, bool with_source)
{
    size_t count =
        detail == UCSD_DETAIL_FULL ? trace->count : ucsd_trace_count_without_startup(trace);
    const ucsd_frame_t *focus = ucsd_trace_focus(trace);
    int width = name_width(trace, count);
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
        print_frame(output, record, frame, label, width, detail);
        if (frame == focus && with_source && limits[detail].source_lines > 0) {
            print_excerpt(output, frame, limits[detail].source_lines);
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
