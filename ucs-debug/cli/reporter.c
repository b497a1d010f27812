#include "cli/reporter.h"

#include "cli/cli.h"
#include "model/resolver.h"
#include "model/trace.h"
#include "protocol/environment.h"
#include "protocol/request.h"

/* Deeper recursion is shown once. */
#define NAMED_FRAMES_MAX 8192

static void reset_signals(ucsd_task_t task)
{
    sigset_t none;

    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        signal(signo, SIG_DFL);
    }

    /* Losing one output must not lose the others, and Ctrl-C in a debugger is the debugger's. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (task == UCSD_TASK_DEBUGGER) {
        signal(SIGINT, SIG_IGN);
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static int name_frames(const ucsd_request_t *request)
{
    UCSD_AUTO(ucsd_resolver_release)
    ucsd_resolver_t resolver = {.config = &request->config, .executable = UCSD_FD_EXECUTABLE};
    ucsd_trace_t folded = ucsd_resolve(&resolver, &request->stack, NULL);
    ucsd_trace_t trace = ucsd_trace_unfold(&folded, NAMED_FRAMES_MAX, &resolver.arena);
    char *response = ucsd_arena_alloc(&resolver.arena, UCSD_NAMED_FRAMES_SIZE);
    size_t used = 0;

    for (size_t i = 0; i < trace.count && response != NULL; i++) {
        const ucsd_frame_t *frame = &trace.frames[i];

        /* A pointer to a function means that function, not what was inlined at its start. */
        if (request->task != UCSD_TASK_NAME_ADDRESS || !frame->is_entry_point ||
            !frame->is_inlined) {
            used += ucsd_named_frame_write(response + used, UCSD_NAMED_FRAMES_SIZE - used,
                                           frame->ip, frame->function, frame->file, frame->line);
        }
    }
    return response != NULL &&
                   ucsd_write_all(UCSD_FD_RESPONSE, response, used + sizeof(ucsd_named_frame_t))
               ? UCSD_REPORTER_DONE
               : EXIT_FAILURE;
}

static int reporter(const ucsd_arguments_t *arguments)
{
    static ucsd_request_t request;

    (void)arguments;
    size_t size = ucsd_read_all(UCSD_FD_REQUEST, &request, sizeof(request));
    if (memcmp(&request.header, &UCSD_REQUEST_HEADER, sizeof(request.header)) != 0) {
        return UCSD_REPORTER_OTHER_RELEASE; /* the library says so, and prints raw frames */
    }
    if (size < offsetof(ucsd_request_t, stack)) {
        return EXIT_FAILURE;
    }

    reset_signals(request.task);
    for (int fd = UCSD_FD_REQUEST; fd < UCSD_FD_FIRST_FREE; fd++) {
        /* The gaps are filled, or a file that we open would be taken for one of these. */
        if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0 && dup3(UCSD_FD_REQUEST, fd, O_CLOEXEC) < 0) {
            return EXIT_FAILURE;
        }
    }

    switch (request.task) {
    case UCSD_TASK_REPORT:
        return ucsd_report_incident(&request);
    case UCSD_TASK_DEBUGGER:
        return ucsd_run_debugger(&request);
    default:
        return name_frames(&request);
    }
}

const ucsd_subcommand_t ucsd_reporter_command = {
    .name = UCSD_REPORTER_COMMAND,
    .usage = "",
    .run = reporter,
};
