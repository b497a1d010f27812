#include "report/text_trace.h"

#include "report/excerpt.h"
#include "report/trace.h"

#define ALIGNED_NAME_MAX 40
#define NAME_MAX_SHOWN   1000 /* so that a template's name cannot push its line off the end */

/* By ucsd_detail_t. The outermost frames always show, since they say what the program was doing. */
static const struct {
    size_t inner, outer;
    unsigned source_lines;
} limits[] = {{16, 8, 0}, {96, 32, 1}, {UCSD_STACK_FRAMES_MAX, UCSD_STACK_FRAMES_MAX, 3}};

static const char *name_of(const ucsd_frame_t *frame)
{
    return frame->is_signal_return ? "<signal handler called>" : frame->function ?: "??";
}

static bool is_guessed(const ucsd_frame_t *frame)
{
    return frame->method == UCSD_METHOD_SCAN || frame->method == UCSD_METHOD_FRAME_POINTER;
}

/* The frames below main or a thread's function are the same in every stack. */
static size_t count_without_startup(const ucsd_trace_t *trace)
{
    static const char *const startup[] = {
        "_start", "__libc_start_", "start_thread", "clone", "__clone", "__start_context", NULL};
    size_t count = trace->count;

    for (; count > 0 && trace->end == UCSD_STEP_END && !is_guessed(&trace->frames[count - 1]);
         count--) {
        const ucsd_frame_t *frame = &trace->frames[count - 1];
        bool is_in_libc = ucsd_module_is_libc(frame->module);

        if (frame->function != NULL
                ? !(is_in_libc ? ucsd_starts_with_one_of(frame->function, startup)
                               : strcmp(frame->function, "_start") == 0)
                : !is_in_libc) {
            break;
        }
    }
    return count > 0 ? count : trace->count;
}

static void print_frame(ucsd_output_t *output, const ucsd_record_t *record,
                        const ucsd_frame_t *frame, const char *label, int width,
                        ucsd_detail_t detail)
{
    char buffer[UCSD_LINE_MAX];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));
    bool has_line = frame->file != NULL && frame->line != 0;

    ucsd_text_add(&text, "  %s %-*.*s", label, width, NAME_MAX_SHOWN, name_of(frame));
    if (has_line) {
        ucsd_text_add(&text, "  %s:%u", ucsd_record_short_path(record, frame->file), frame->line);
    }
    if (frame->module == NULL) {
        ucsd_text_add(&text, "  0x%lx", frame->ip);
    } else if (!has_line || detail == UCSD_DETAIL_FULL) {
        ucsd_text_add(&text, "  %s+0x%lx", frame->module->path, frame->offset);
    }
    if (frame->is_inlined) {
        ucsd_text_add(&text, " (inlined)");
    }
    if (is_guessed(frame)) {
        ucsd_text_add(&text, " (guessed: %s)", ucsd_method_name(frame->method));
    } else if (detail == UCSD_DETAIL_FULL) {
        ucsd_text_add(&text, " [%s]", ucsd_method_name(frame->method));
    }
    ucsd_output_line(output, "%s", buffer);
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
        size_t length = strlen(name_of(&trace->frames[i]));
        width = length <= ALIGNED_NAME_MAX ? UCSD_MAX(width, length) : width;
    }
    return (int)width;
}

void ucsd_print_trace(ucsd_output_t *output, const ucsd_record_t *record, const ucsd_trace_t *trace,
                      ucsd_detail_t detail, bool with_source)
{
    size_t count = detail == UCSD_DETAIL_FULL ? trace->count : count_without_startup(trace);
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
            ucsd_print_excerpt(output, frame, limits[detail].source_lines);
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
