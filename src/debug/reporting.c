#include "debug/reporting.h"

#include "debug/clues.h"
#include "debug/raw_frames.h"
#include "debug/state.h"
#include "protocol/hearing.h"
#include "protocol/marks.h"
#include "signal/park.h"
#include "signal/turn.h"

#include <sys/prctl.h>

ucsd_reporting_t ucsd_reporting;

static ucsd_request_t *const request = &ucsd_reporting.request;
static int programs_errno;

bool ucsd_reporting_begin(ucsd_incident_kind_t kind, const ucontext_t *context)
{
    int error = errno;

    if (!ucsd_turn_take(context)) {
        return false;
    }
    programs_errno = error;
    ucsd_request_begin(request, UCSD_TASK_REPORT);
    ucsd_reporting.handlers_deed = NULL;
    request->kind = kind;
    request->context = (uint64_t)context;
    request->prints = !ucsd_request_is_fatal(request) ||
                      (request->config.handle_errors & UCSD_ACTION_BACKTRACE) != 0;
    request->is_heard = ucsd_is_heard();
    ucsd_reporting.output = ucsd_identity_output(&request->identity);
    return true;
}

void ucsd_reporting_end(void)
{
    ucsd_park_release();
    ucsd_turn_give_back();
}

void ucsd_reporting_print_headline(void)
{
    char buffer[2 * UCSD_MESSAGE_SIZE];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));

    ucsd_request_headline(request, &text);
    if (request->is_heard) {
        bool is_effect = request->is_network_error || request->kind == UCSD_INCIDENT_MPI_ERROR;
        ucsd_mark_t mark = request->forked_from != 0        ? UCSD_MARK_OTHER
                           : is_effect                      ? UCSD_MARK_EFFECT
                           : ucsd_request_is_fatal(request) ? UCSD_MARK_FATAL
                                                            : UCSD_MARK_OTHER;
        ucsd_mark_write(&text, ucsd_state.token, &(ucsd_mark_facts_t){.type = mark});
    }
    ucsd_output_line(&ucsd_reporting.output, "%s", buffer);
}

static bool add_own_stack(void)
{
    if (!request->has_stack && ucsd_state.can_unwind) {
        ucsd_stack_capture_own(&request->stack, (const void *)request->context);
        request->has_stack = true;
    }
    return request->has_stack;
}

void ucsd_reporting_add_threads(void)
{
    ucsd_park_others();
    request->thread_count = ucsd_park_collect(request->threads);
    request->has_threads = true;
}

int ucsd_reporting_run_reporter(void)
{
    /* A program that is not dumpable has asked that nobody read its memory. */
    ucsd_spawn_t spawn = {.response = &request->focus,
                          .response_size = sizeof(request->focus),
                          .deadline = ucsd_deadline(request->config.report_timeout),
                          .extension = request->config.hold_timeout,
                          .shares_memory = syscall(SYS_prctl, PR_GET_DUMPABLE, 0L, 0L, 0L, 0L) == 1,
                          .stacks = &ucsd_reporting.stacks};

    if (ucsd_request_is_fatal(request) && ucsd_request_wants_all_threads(request)) {
        ucsd_reporting_add_threads();
    }
    for (;;) {
        int result = ucsd_request_send(request, spawn);

        if (result == UCSD_REPORTER_NEEDS_THREADS && !request->has_threads) {
            ucsd_reporting_add_threads();
        } else if (result != UCSD_REPORTER_NEEDS_STACK || request->has_stack || !add_own_stack()) {
            return result;
        }
    }
}

/* In place of the reporter, so that `run` need not wait for more. */
static void mark_end_of_report(void)
{
    char buffer[UCSD_MESSAGE_SIZE];
    ucsd_text_t mark = ucsd_text_init(buffer, sizeof(buffer));

    ucsd_mark_write(&mark, ucsd_state.token, &(ucsd_mark_facts_t){.type = UCSD_MARK_END});
    if (request->is_heard && mark.length > 0) {
        ucsd_output_line(&ucsd_reporting.output, "End of report%s", buffer);
    }
}

void ucsd_reporting_print_stack(void)
{
    request->task = UCSD_TASK_REPORT;
    request->is_stderr_stuck = ucsd_reporting.output.is_stuck;
    request->focus.has_printed = false;

    int result = ucsd_reporting_run_reporter();
    if (result != UCSD_REPORTER_DONE && request->prints && !request->focus.has_printed &&
        add_own_stack()) {
        ucsd_print_raw_frames(&ucsd_reporting.output, &request->stack, result);
        mark_end_of_report();
    } else if (result == UCSD_SPAWN_TIMED_OUT) {
        ucsd_output_line(&ucsd_reporting.output,
                         "Gave up on saving or mailing the report after UCS_REPORT_TIMEOUT");
    }
}

void ucsd_reporting_gather_clues(void)
{
    bool may_be_in_handler =
        request->kind == UCSD_INCIDENT_SIGNAL || strcmp(request->exit_call, "_exit") == 0;

    request->clues = (uint64_t)ucsd_clues_gather(programs_errno, !may_be_in_handler);
}
