#include "debug/incident.h"

#include "debug/cores.h"
#include "debug/debugger.h"
#include "debug/history.h"
#include "debug/reporting.h"
#include "debug/state.h"
#include "protocol/hearing.h"
#include "protocol/marks.h"
#include "signal/caught.h"
#include "signal/death.h"
#include "signal/handlers.h"
#include "signal/park.h"
#include "signal/turn.h"

/* For the raw frames, after the reporter has had all of its time. */
#define GRACE (8 * UCSD_SECOND)

/* An abort() this soon after ucs_handle_error() belongs to the same error. */
#define ABORT_WINDOW (5 * UCSD_SECOND)

/* After its report, a thread that is exiting has this long before others may end the process. */
#define EXIT_PATIENCE (5 * UCSD_SECOND)

/* Whoever has sent a signal to end the process should hardly notice the delay. */
#define INTERRUPTION_BUDGET (UCSD_SECOND * 9 / 10)

/* These belong to whoever has the turn. */
static ucsd_request_t *const request = &ucsd_reporting.request;
static ucsd_regs_t callers_regs;

/* The process that has reported a caught fault or its exit. However it goes on to end, that is no
 * news. */
static pid_t given_up;

/* The process that has begun to report what ends it. A later exit or interruption is no news. */
static pid_t failed;

/* The watchdogs are ending the job, so a lost peer is no news. */
static bool is_aborting_hang;

static UCSD_THREAD_LOCAL ucsd_time_t abort_expected_until;

static void note_mpi_call(void)
{
    ucsd_text_t call = ucsd_text_init(request->mpi_call, sizeof(request->mpi_call));

    if (ucsd_state.describe_mpi_call != NULL &&
        (request->kind == UCSD_INCIDENT_SIGNAL || request->kind == UCSD_INCIDENT_ERROR)) {
        request->has_bad_mpi_argument = ucsd_state.describe_mpi_call(&call);
    }
}

static void report(void)
{
    note_mpi_call();
    if (ucsd_request_is_fatal(request)) {
        UCSD_STORE(failed, request->identity.pid);
        ucsd_reporting_gather_clues();
        ucsd_lost_peer_take_over(request);
    }
    request->ucx_message_count = ucsd_history_copy(request->ucx_messages);
    ucsd_reporting_print_headline();
    if (ucsd_reporting.handlers_deed != NULL) {
        ucsd_output_line(&ucsd_reporting.output, "The program's handler caught it, and then %s",
                         ucsd_reporting.handlers_deed);
    }
    ucsd_reporting_print_stack();
}

static ucsd_time_t longest_report(void)
{
    const ucsd_time_t part_max = UCSD_NEVER / 4;

    return UCSD_MIN(request->config.report_timeout, part_max) + GRACE +
           (request->is_heard ? UCSD_MIN(request->config.hold_timeout, part_max) : 0);
}

static bool has_given_up(void)
{
    return UCSD_LOAD(given_up) == ucsd_getpid();
}

static void take_fault(const ucsd_fault_t *fault)
{
    request->info = *fault->info;
    request->context = (uint64_t)fault->context;
}

/* What the signal in the request says that a handler has done about @a fault_p, or NULL. */
static const char *find_earlier_fault(ucsd_fault_t *fault_p)
{
    const siginfo_t *info = &request->info;
    const ucontext_t *context = (const void *)request->context;

    if (ucsd_signal_was_sent(info)) {
        if (info->si_pid != request->identity.pid || !ucsd_caught_find_behind(context, fault_p)) {
            return NULL;
        }
        return info->si_signo == SIGABRT ? "aborted" : UCSD_DEED_RAISED;
    }

    /* A handler that has neither trapped nor restored the default may have been about to recover.
     */
    ucsd_arch_regs_from_context(context, &callers_regs);
    if (ucsd_caught_find(&callers_regs, fault_p) &&
        (info->si_signo == SIGILL || info->si_signo == SIGTRAP ||
         ucsd_handlers_would_kill(fault_p->info->si_signo))) {
        return "crashed as well";
    }
    return NULL;
}

static void report_first_fault(void)
{
    ucsd_fault_t fault;

    ucsd_reporting.handlers_deed = ucsd_caught_any() ? find_earlier_fault(&fault) : NULL;
    if (ucsd_reporting.handlers_deed != NULL) {
        take_fault(&fault);
    }
    ucsd_core_decide(request);
    report();
}

/* For a signal that follows a failure which has been reported. */
static void limit_cores(void)
{
    ucsd_core_decide(request);
    ucsd_core_enforce(request);
}

void ucsd_incident_fatal_signal(const siginfo_t *info, ucontext_t *context)
{
    if (!ucsd_reporting_begin(UCSD_INCIDENT_SIGNAL, context)) {
        return;
    }

    request->info = *info;
    if (has_given_up() || (info->si_signo == SIGABRT && ucsd_now() < abort_expected_until)) {
        ucsd_turn_run(limit_cores);
        return;
    }
    ucsd_death_begin(info);
    ucsd_death_set_deadline(ucsd_deadline(longest_report()));

    /* Without us they would be dead now, and one that runs on could exit with status 0. */
    ucsd_park_others();
    ucsd_turn_run(report_first_fault);
    ucsd_death_set_deadline(UCSD_NEVER);
    ucsd_offer_to_debugger();
    ucsd_core_enforce(request);
}

static void look_for_caught_fault(void)
{
    ucsd_fault_t fault;

    if (ucsd_caught_find(&callers_regs, &fault)) {
        take_fault(&fault);
    }
}

bool ucsd_incident_giving_up(const char *deed, ucsd_way_out_t ending)
{
    UCSD_KEEP_ERRNO();

    if (!ucsd_caught_any() || !ucsd_reporting_begin(UCSD_INCIDENT_SIGNAL, NULL)) {
        return false;
    }
    ucsd_arch_capture_regs(&callers_regs);
    ucsd_turn_run(look_for_caught_fault);

    bool is_in_handler = ucsd_handlers_is_error_signal(request->info.si_signo);
    if (is_in_handler && !has_given_up() && ucsd_now() >= abort_expected_until) {
        UCSD_STORE(given_up, request->identity.pid);
        ucsd_reporting.handlers_deed = deed;
        ucsd_death_claim_exit(UCSD_NEVER);
        if (ending == UCSD_ENDS_AT_ONCE) {
            ucsd_park_others();
        }
        ucsd_turn_run(report);
        ucsd_offer_to_debugger();
        ucsd_death_claim_exit(ucsd_deadline(EXIT_PATIENCE));
    }
    if (ending == UCSD_ENDS_LATER) {
        ucsd_park_release();
    }
    ucsd_turn_give_back();
    return is_in_handler;
}

static void report_error(ucsd_incident_kind_t kind, const char *cause, const char *message,
                         const ucontext_t *context)
{
    UCSD_KEEP_ERRNO();

    if (ucsd_state.config.handle_errors == 0 || !ucsd_reporting_begin(kind, context)) {
        return;
    }
    ucsd_format(request->cause, sizeof(request->cause), "%s", cause);
    ucsd_format(request->message, sizeof(request->message), "%s", message != NULL ? message : "");
    ucsd_turn_run(report);
    ucsd_offer_to_debugger();
    abort_expected_until = ucsd_deadline(ABORT_WINDOW);
    ucsd_reporting_end();
}

void ucsd_incident_error(const char *message, const ucontext_t *context)
{
    /* UCX starts some messages so, and our first line says as much. */
    size_t skipped = ucsd_starts_with(message ?: "", "Fatal: ") ? strlen("Fatal: ") : 0;

    report_error(UCSD_INCIDENT_ERROR, "", skipped > 0 ? message + skipped : message, context);
}

void ucsd_incident_mpi_error(const char *cause, const char *message, const ucontext_t *context)
{
    static bool has_reported; /* an MPI may end a fatal error by calling MPI_Abort */

    if (UCSD_LOAD(is_aborting_hang) || has_given_up() ||
        __atomic_exchange_n(&has_reported, true, __ATOMIC_ACQ_REL)) {
        return;
    }

    bool is_abort = strcmp(cause, UCSD_CAUSE_MPI_ABORT) == 0;
    if (ucsd_incident_giving_up(is_abort ? "called MPI_Abort" : "made an MPI call that failed",
                                UCSD_ENDS_LATER)) {
        return;
    }

    /* With code 0 the job succeeds by its own account, but the other ranks are cut short. */
    if (!is_abort || strcmp(strrchr(message, ' ') ?: "", " 0") != 0) {
        report_error(UCSD_INCIDENT_MPI_ERROR, cause, message, context);
    } else if (ucsd_state.identity.size != 1) {
        ucsd_incident_exit(0, cause, message, context);
    }
}

/* True only for the first caller in a process that has not failed yet. */
static bool claim_ending(void)
{
    pid_t self = ucsd_getpid();

    return __atomic_exchange_n(&failed, self, __ATOMIC_ACQ_REL) != self;
}

bool ucsd_incident_has_failed(void)
{
    return UCSD_LOAD(failed) == ucsd_getpid() || UCSD_LOAD(is_aborting_hang);
}

static bool begin_exit(int status, const char *cause, const ucontext_t *context)
{
    if (ucsd_state.config.handle_errors == 0 || UCSD_LOAD(is_aborting_hang) || !claim_ending()) {
        return false;
    }
    ucsd_death_claim_exit(UCSD_NEVER);
    if (!ucsd_reporting_begin(UCSD_INCIDENT_EXIT, context)) {
        ucsd_death_claim_exit(0);
        return false;
    }
    request->status = status;
    ucsd_format(request->cause, sizeof(request->cause), "%s", cause != NULL ? cause : "");
    return true;
}

static void end_exit(void)
{
    ucsd_death_claim_exit(ucsd_deadline(EXIT_PATIENCE));
    ucsd_reporting_end();
}

void ucsd_incident_exit(int status, const char *cause, const char *message,
                        const ucontext_t *context)
{
    UCSD_KEEP_ERRNO();

    if (begin_exit(status, cause, context)) {
        ucsd_format(request->message, sizeof(request->message), "%s",
                    message != NULL ? message : "");
        UCSD_STORE(given_up, request->identity.pid);
        ucsd_turn_run(report);
        ucsd_offer_to_debugger();
        end_exit();
    }
}

static void report_to_run_alone(void)
{
    request->prints = false;
    ucsd_reporting_gather_clues();
    ucsd_reporting_run_reporter();
}

void ucsd_incident_rank_exit(int status, const char *call, const char *cause,
                             const ucontext_t *context)
{
    UCSD_KEEP_ERRNO();

    if ((ucsd_is_exit_outside_mpi(cause) && !ucsd_is_heard()) ||
        !begin_exit(status, cause, context)) {
        return;
    }
    ucsd_format(request->exit_call, sizeof(request->exit_call), "%s", call);
    if (ucsd_is_exit_outside_mpi(cause)) {
        ucsd_turn_run(report_to_run_alone);
    } else {
        UCSD_STORE(given_up, request->identity.pid);
        ucsd_turn_run(report);
        ucsd_offer_to_debugger();
    }
    end_exit();
}

void ucsd_incident_network(const ucsd_failure_t *failure, pid_t subject, const ucontext_t *context)
{
    UCSD_KEEP_ERRNO();

    if (!UCSD_LOAD(is_aborting_hang) && ucsd_reporting_begin(UCSD_INCIDENT_NETWORK, context)) {
        ucsd_lost_peer_describe(request, failure);
        request->subject = subject;
        ucsd_turn_run(report);
        ucsd_reporting_end();
    }
}

void ucsd_incident_dump(const siginfo_t *info, ucontext_t *context)
{
    if (ucsd_reporting_begin(UCSD_INCIDENT_DUMP, context)) {
        request->info = *info;
        ucsd_turn_run(report);
        ucsd_reporting_end();
    }
}

static void report_silently(void)
{
    ucsd_reporting_run_reporter();
}

void ucsd_incident_snapshot(const ucontext_t *context)
{
    if (ucsd_reporting_begin(UCSD_INCIDENT_SNAPSHOT, context)) {
        request->prints = false;
        ucsd_turn_run(report_silently);
        ucsd_reporting_end();
    }
}

void ucsd_incident_interrupted(const siginfo_t *info, const ucontext_t *context)
{
    UCSD_KEEP_ERRNO();

    if (ucsd_getpid() != ucsd_state.identity.pid || UCSD_LOAD(is_aborting_hang) ||
        !claim_ending() || !ucsd_is_heard() ||
        !ucsd_reporting_begin(UCSD_INCIDENT_INTERRUPTED, context)) {
        return;
    }
    request->info = *info;
    request->prints = false;
    request->subject = request->identity.pid;
    request->config.report_detail = UCSD_DETAIL_BRIEF;
    request->config.report_timeout = UCSD_MIN(request->config.report_timeout, INTERRUPTION_BUDGET);
    ucsd_turn_run(report_silently);
    ucsd_reporting_end();
}

void ucsd_incident_hang(pid_t waiter, ucsd_time_t idle)
{
    ucontext_t here = {0};

    getcontext(&here);
    UCSD_STORE(is_aborting_hang, ucsd_state.config.on_hang == UCSD_ON_HANG_ABORT);
    if (ucsd_reporting_begin(UCSD_INCIDENT_HANG, &here)) {
        request->subject = waiter;
        ucsd_format(request->message, sizeof(request->message),
                    "no MPI call has completed for %ld s", (idle + UCSD_SECOND / 2) / UCSD_SECOND);
        ucsd_turn_run(report);
        ucsd_reporting_end();
    }
}

void ucsd_incident_tell_leaving(void)
{
    ucsd_identity_t identity = ucsd_state.identity;
    char buffer[UCSD_MESSAGE_SIZE];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));
    const char *launcher = ucsd_state.launcher;
    uint64_t pid;

    if (identity.size <= 1 || ucsd_getpid() != identity.pid || has_given_up()) {
        return;
    }
    if (ucsd_is_heard() && ucsd_stderr_reaches_run() && ucsd_parse_number(&launcher, 10, &pid)) {
        const ucsd_mark_facts_t facts = {
            .type = UCSD_MARK_LEAVING, .launcher = (pid_t)pid, .job_size = identity.size};

        ucsd_identity_read_host(&identity);
        ucsd_output_t own_output = ucsd_identity_output(&identity);
        ucsd_mark_write(&text, ucsd_state.token, &facts);
        ucsd_output_line(&own_output, "Exiting without MPI_Finalize%s", buffer);
    }
}
