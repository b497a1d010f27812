/* The public backtrace calls. */
#include "debug/names.h"

#include <ucs-debug/debug.h>

#include <stdlib.h>
#include <ucontext.h>

/* UCX's, which programs and people parse. */
#define LINE_FORMAT "%2d 0x%016lx %s()  %s:%u\n"
#define LINE_ARGUMENTS(number, frame)                                                              \
    number, (frame)->ip, ucsd_named_function(frame), ucsd_named_file(frame), (frame)->line

/* A backtrace_line_h is a pointer to one of the ucsd_named_frame_t that follow this. */
struct backtrace {
    const ucsd_named_frame_t *next;
};

static UCSD_NOINLINE void capture_here(ucsd_stack_t *stack)
{
    ucontext_t here = {0};

    getcontext(&here);
    ucsd_stack_capture_own(stack, &here);
}

/* Our own frames never come back from the reporter, so @a skipped counts from the API's caller. */
static ucs_status_t create(int skipped, backtrace_h *backtrace_p)
{
    UCSD_KEEP_ERRNO();
    UCSD_AUTO(ucsd_naming_cleanup) ucsd_naming_t *naming = ucsd_naming_create(UCSD_TASK_NAME_STACK);

    *backtrace_p = NULL;
    if (naming == NULL) {
        return ucsd_state.can_unwind ? UCS_ERR_NO_MEMORY : UCS_ERR_UNSUPPORTED;
    }
    ucsd_state.load_unwinders_libraries();
    capture_here(&naming->request.stack);

    const ucsd_named_frame_t *first = ucsd_naming_resolve(naming);
    for (; skipped > 0 && first->size != 0; skipped--) {
        first = ucsd_named_next(first);
    }

    const ucsd_named_frame_t *last = first;
    while (last->size != 0) {
        last = ucsd_named_next(last);
    }

    size_t size = (size_t)((const char *)(last + 1) - (const char *)first);
    backtrace_h backtrace = malloc(sizeof(*backtrace) + size);
    if (backtrace == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    backtrace->next = memcpy(backtrace + 1, first, size);
    *backtrace_p = backtrace;
    return UCS_OK;
}

UCSD_EXPORT ucs_status_t ucs_debug_backtrace_create(backtrace_h *bckt, int strip)
{
    return bckt != NULL ? create(UCSD_MAX(strip, 1) - 1, bckt) : UCS_ERR_INVALID_PARAM;
}

static const ucsd_named_frame_t *take_frame(backtrace_h backtrace)
{
    const ucsd_named_frame_t *frame = UCSD_LOAD(backtrace->next);

    while (frame->size != 0 && !UCSD_SWAP_IF(backtrace->next, frame, ucsd_named_next(frame))) {
    }
    return frame->size != 0 ? frame : NULL;
}

UCSD_EXPORT int ucs_debug_backtrace_next(backtrace_h bckt, backtrace_line_h *line)
{
    const ucsd_named_frame_t *frame = bckt != NULL ? take_frame(bckt) : NULL;

    if (frame != NULL) {
        *line = (backtrace_line_h)frame;
    }
    return frame != NULL;
}

UCSD_EXPORT void ucs_debug_backtrace_destroy(backtrace_h bckt)
{
    free(bckt);
}

UCSD_EXPORT void ucs_debug_print_backtrace_line(char *buffer, size_t maxlen, int frame_num,
                                                backtrace_line_h line)
{
    const ucsd_named_frame_t *frame = (const ucsd_named_frame_t *)line;

    if (frame != NULL) {
        snprintf(buffer, maxlen, LINE_FORMAT, LINE_ARGUMENTS(frame_num, frame));
    } else if (maxlen > 0) {
        buffer[0] = '\0';
    }
}

UCSD_EXPORT void ucs_debug_print_backtrace(FILE *stream, int strip)
{
    const ucsd_named_frame_t *frame;
    backtrace_h backtrace;

    ucs_status_t status = create(UCSD_MAX(strip, 2) - 2, &backtrace);

    flockfile(stream);
    fprintf(stream, "==== backtrace (tid:%7d) ====\n", ucsd_gettid());
    for (int number = 0; status == UCS_OK && (frame = take_frame(backtrace)) != NULL; number++) {
        fprintf(stream, LINE_FORMAT, LINE_ARGUMENTS(number, frame));
    }
    fputs("=================================\n", stream);
    funlockfile(stream);
    free(backtrace);
}
