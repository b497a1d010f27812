#include "debug/names.h"

#include <dlfcn.h>

ucsd_naming_t *ucsd_naming_create(ucsd_task_t task)
{
    if (!ucsd_state.can_unwind) {
        return NULL;
    }

    ucsd_naming_t *naming = ucsd_shared_pages_alloc(sizeof(*naming));
    if (naming == NULL) {
        return NULL;
    }
    ucsd_request_begin(&naming->request, task);
    naming->request.has_stack = true;
    return naming;
}

void ucsd_naming_cleanup(ucsd_naming_t **naming_p)
{
    ucsd_pages_free(*naming_p, sizeof(**naming_p));
}

static void use_exported_names(ucsd_naming_t *naming)
{
    const ucsd_stack_t *stack = &naming->request.stack;
    size_t used = 0;

    for (uint32_t i = 0; i < stack->frame_count; i++) {
        const ucsd_raw_frame_t *frame = &stack->frames[i];
        uint64_t bias = frame->module != UCSD_NO_MODULE ? stack->modules[frame->module].bias : 0;
        Dl_info symbol = {.dli_fname = ""};

        dladdr((void *)(bias + frame->offset), &symbol);
        if (naming->request.task == UCSD_TASK_NAME_ADDRESS ||
            !ucsd_starts_with(ucsd_basename(symbol.dli_fname), UCSD_LIBRARY_NAME)) {
            used += ucsd_named_frame_write(naming->response + used, sizeof(naming->response) - used,
                                           frame->ip, symbol.dli_sname, NULL, 0);
        }
    }
    memset(naming->response + used, 0, sizeof(ucsd_named_frame_t));
}

const ucsd_named_frame_t *ucsd_naming_resolve(ucsd_naming_t *naming)
{
    ucsd_spawn_t spawn = {.response = naming->response,
                          .response_size = sizeof(naming->response),
                          .deadline = ucsd_deadline(ucsd_state.config.report_timeout),
                          .stacks = &naming->stacks};

    if (ucsd_request_send(&naming->request, spawn) != UCSD_REPORTER_DONE) {
        use_exported_names(naming);
    }
    return (const ucsd_named_frame_t *)naming->response;
}
