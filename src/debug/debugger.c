#include "debug/debugger.h"

#include "base/ranks.h"
#include "debug/freeze.h"
#include "debug/reporting.h"
#include "debug/state.h"
#include "signal/turn.h"

#include <sys/prctl.h>

#define EXPLICIT_DEBUGGING (UCSD_ACTION_FREEZE | UCSD_ACTION_DEBUG)

static ucsd_request_t *const request = &ucsd_reporting.request;
static int debugger_result;
static bool is_freeze_futile;

static bool run_debugger(void)
{
    ucsd_spawn_t spawn = {
        .deadline = UCSD_NEVER, .is_debugger = true, .stacks = &ucsd_reporting.stacks};

    request->task = UCSD_TASK_DEBUGGER;
    debugger_result = ucsd_request_send(request, spawn);
    return debugger_result == UCSD_REPORTER_DONE;
}

/* Without `bt`, a debugger was to show it. */
static void print_stack_after_all(void)
{
    if (!request->prints) {
        request->prints = true;
        request->config.mail_to[0] = request->config.report_dir[0] = '\0'; /* done already */
        ucsd_reporting_print_stack();
    }
}

static void explain_missing_debugger(void)
{
    if (debugger_result != UCSD_REPORTER_NO_DEBUGGER) { /* then the reporter has said why */
        ucsd_output_line(&ucsd_reporting.output,
                         "Cannot start the debugger: no process could be started for it");
    }
    print_stack_after_all();
}

static void begin_freeze(void)
{
    is_freeze_futile = ucsd_freeze_is_futile(&ucsd_reporting.output, request);
    if (is_freeze_futile) {
        print_stack_after_all();
    } else {
        ucsd_reporting_add_threads();
        ucsd_freeze_announce(&ucsd_reporting.output, request);
    }
}

static void freeze(void)
{
    ucsd_time_t deadline = ucsd_deadline(request->config.freeze_timeout);
    const char *ranks = request->config.freeze_ranks;

    if (ranks[0] != '\0' && !ucsd_ranks_contain(ranks, (uint64_t)request->identity.rank)) {
        return;
    }

    ucsd_turn_run(begin_freeze);
    while (!is_freeze_futile && ucsd_freeze_wait(deadline, ucsd_freeze_has_terminal()) &&
           !run_debugger()) {
    }
}

/* This stays on the thread's own stack, because gdb does not unwind past a switch of stacks. */
void ucsd_offer_to_debugger(void)
{
    unsigned actions = request->config.handle_errors;

    if ((actions & EXPLICIT_DEBUGGING) == 0) {
        return;
    }

    /* Under Yama, only an ancestor could attach otherwise. */
    syscall(SYS_prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0L, 0L, 0L);
    if ((actions & UCSD_ACTION_DEBUG) != 0) {
        if (run_debugger()) {
            return;
        }
        ucsd_turn_run(explain_missing_debugger);
    }
    if ((actions & UCSD_ACTION_FREEZE) != 0) {
        freeze();
    }
}
