#include "debug/raw_frames.h"

#include "debug/state.h"

static const char *explain(int failure)
{
    switch (failure) {
    case UCSD_SPAWN_TIMED_OUT:
        return "did not finish within UCS_REPORT_TIMEOUT";
    case UCSD_SPAWN_FAILED:
        return "could not be started";
    case UCSD_REPORTER_OTHER_RELEASE:
        return "is of another version than this library";
    default:
        return "failed";
    }
}

static void print_frame(ucsd_output_t *output, const ucsd_stack_t *stack,
                        const ucsd_raw_frame_t *frame, uint64_t number)
{
    const char *doubt = frame->method >= UCSD_METHOD_FRAME_POINTER ? " (guessed)" : "";

    if (frame->module == UCSD_NO_MODULE) {
        ucsd_output_line(output, "  #%lu 0x%lx%s", number, frame->ip, doubt);
        return;
    }

    const char *build_id = stack->modules[frame->module].build_id;
    ucsd_output_line(output, "  #%lu %s+0x%lx build-id %s%s", number,
                     ucsd_stack_module_path(stack, frame->module), frame->offset,
                     build_id[0] != '\0' ? build_id : "none", doubt);
}

void ucsd_print_raw_frames(ucsd_output_t *output, const ucsd_stack_t *stack, int failure)
{
    uint64_t number = 0;

    ucsd_output_line(output,
                     "The reporter %s. For names and lines: ucs-debug lookup -e MODULE OFFSET",
                     explain(failure));
    if (failure == UCSD_REPORTER_OTHER_RELEASE) {
        ucsd_output_line(output,
                         "This library is of release " PACKAGE_VERSION
                         " (protocol %d). Install the same release as %s",
                         UCSD_PROTOCOL_VERSION, ucsd_state.reporter);
    }
    for (uint32_t i = 0; i < stack->frame_count; i++) {
        const ucsd_raw_frame_t *frame = &stack->frames[i];
        uint64_t skipped = frame->repeats * frame->cycle + frame->omitted;

        if (frame->module == UCSD_NO_MODULE ||
            !ucsd_starts_with(ucsd_basename(ucsd_stack_module_path(stack, frame->module)),
                              UCSD_LIBRARY_NAME)) {
            print_frame(output, stack, frame, number++);
        }
        if (skipped > 0) {
            ucsd_output_line(output, "  ... %lu more frames of recursion", skipped);
            number += skipped;
        }
    }
}
