#include "protocol/request.h"

static void add_if_known(ucsd_text_t *text, const char *label, const char *value)
{
    if (value[0] != '\0') {
        ucsd_text_add(text, "%s%s", label, value);
    }
}

void ucsd_request_headline(const ucsd_request_t *request, ucsd_text_t *text)
{
    switch (request->is_network_error ? UCSD_INCIDENT_NETWORK : request->kind) {
    case UCSD_INCIDENT_SIGNAL:
        ucsd_text_add(text, "Caught ");
        ucsd_signal_describe(text, &request->info, request->identity.pid);
        break;
    case UCSD_INCIDENT_ERROR:
        ucsd_text_add(text, "Fatal error");
        add_if_known(text, ": ", request->message);
        break;
    case UCSD_INCIDENT_NETWORK:
        ucsd_text_add(text, "Network error: %s", request->message);
        add_if_known(text, ", transport ", request->endpoint.transport);
        add_if_known(text, ", device ", request->endpoint.device);
        add_if_known(text, ", peer ", request->endpoint.peer);
        break;
    case UCSD_INCIDENT_DUMP:
        ucsd_text_add(text, "Stacks of all threads, on ");
        ucsd_signal_describe(text, &request->info, request->identity.pid);
        break;
    case UCSD_INCIDENT_MPI_ERROR:
        ucsd_text_add(text, "%s: %s",
                      strcmp(request->cause, UCSD_CAUSE_MPI_ABORT) == 0 ? "Giving up" : "MPI error",
                      request->message);
        break;
    case UCSD_INCIDENT_HANG:
        ucsd_text_add(text, "Hang: %s", request->message);
        break;
    case UCSD_INCIDENT_EXIT:
        ucsd_text_add(text, "Exiting with status %d", request->status);
        if (strcmp(request->cause, UCSD_CAUSE_NO_FINALIZE) == 0) {
            ucsd_text_add(text, ", without MPI_Finalize");
        }
        add_if_known(text, ": ", request->message);
        break;
    case UCSD_INCIDENT_INTERRUPTED:
        ucsd_text_add(text, "Interrupted by ");
        ucsd_signal_describe(text, &request->info, request->identity.pid);
        break;
    case UCSD_INCIDENT_SNAPSHOT:
        break;
    }
}

size_t ucsd_focus_steps(const ucsd_focus_t *focus,
                        char steps[UCSD_GDB_STEPS_MAX][UCSD_GDB_STEP_SIZE])
{
    size_t count = 0;

    if (focus->thread_number > 1) {
        ucsd_format(steps[count++], UCSD_GDB_STEP_SIZE, "thread %d", focus->thread_number);
    }
    if (focus->frame_address != 0) {
        ucsd_format(steps[count++], UCSD_GDB_STEP_SIZE, "frame address 0x%lx",
                    focus->frame_address);
    }
    return count;
}

size_t ucsd_named_frame_write(char *buffer, size_t room, uint64_t ip, const char *function,
                              const char *file, unsigned line)
{
    function = function != NULL ? function : "";
    file = file != NULL ? file : "";

    ucsd_named_frame_t *frame = (ucsd_named_frame_t *)buffer;
    size_t function_size = strlen(function) + 1;
    size_t size = (sizeof(*frame) + function_size + strlen(file) + 1 + 7) & ~(size_t)7;
    if (size + sizeof(*frame) > room) {
        return 0;
    }
    *frame = (ucsd_named_frame_t){(uint32_t)size, line, ip};
    memcpy(frame->text, function, function_size);
    memcpy(frame->text + function_size, file, strlen(file) + 1);
    return size;
}
