#include "report/causes.h"

#include "report/trace.h"
#include "ucx/messages.h"

/* A push, a leaf's red zone and a stack probe all stay this close below the stack pointer. */
#define BELOW_SP_MAX UCSD_PAGE_SIZE

typedef bool rule_t(ucsd_record_t *record, ucsd_cause_t *cause);

static bool is_signal(const ucsd_record_t *record, int signo)
{
    return record->signal != NULL && record->signal->si_signo == signo;
}

static bool fault_address(const ucsd_record_t *record, uint64_t *address_p)
{
    if (!is_signal(record, SIGSEGV) || !ucsd_signal_has_address(record->signal) ||
        ucsd_record_trace(record)->count == 0) {
        return false;
    }
    *address_p = (uint64_t)record->signal->si_addr;
    return true;
}

static bool wild_jump(ucsd_record_t *record, ucsd_cause_t *cause)
{
    uint64_t address;

    if (!fault_address(record, &address) || address != ucsd_record_trace(record)->frames[0].ip) {
        return false;
    }
    *cause = (ucsd_cause_t){"wild-jump",
                            ucsd_record_text(record, "jump to 0x%lx, which is not code", address),
                            "look for a bad function pointer, or a buffer overrun on the stack"};
    return true;
}

static bool null_pointer(ucsd_record_t *record, ucsd_cause_t *cause)
{
    uint64_t address;

    if (!fault_address(record, &address) || address >= UCSD_PAGE_SIZE) {
        return false;
    }
    cause->name = "null-pointer";
    cause->text = ucsd_record_text(record, "%s through a null pointer", record->access ?: "access");
    if (address != 0) {
        cause->text = ucsd_record_text(record, "%s, at offset 0x%lx", cause->text, address);
    }
    return true;
}

static bool stack_overflow(ucsd_record_t *record, ucsd_cause_t *cause)
{
    uint64_t address;

    if (!fault_address(record, &address)) {
        return false;
    }

    /* The fault is in the function's own frame, and there is a real stack above it. */
    const ucsd_trace_t *trace = ucsd_record_trace(record);
    const ucsd_frame_t *frame = &trace->frames[0];
    if (trace->end != UCSD_STEP_END || address + BELOW_SP_MAX < frame->sp ||
        address >= (frame->cfa ?: frame->sp + BELOW_SP_MAX)) {
        return false;
    }

    bool is_main = ucsd_record_thread(record, 0)->tid == record->identity.pid;
    *cause =
        (ucsd_cause_t){"stack-overflow", "stack overflow",
                       is_main ? "unless the recursion is endless, raise `ulimit -s` in the job"
                               : "unless the recursion is endless, enlarge this thread's stack "
                                 "(OMP_STACKSIZE, if it is OpenMP's)"};
    return true;
}

static bool arithmetic(ucsd_record_t *record, ucsd_cause_t *cause)
{
    int code = is_signal(record, SIGFPE) ? record->signal->si_code : 0;

    if (code == FPE_INTDIV) {
        *cause = (ucsd_cause_t){"integer-divide",
                                "integer division by zero, or of the lowest integer by -1", NULL};
    } else if (code >= FPE_FLTDIV && code <= FPE_FLTINV) {
        *cause = (ucsd_cause_t){
            "fp-trap", ucsd_record_text(record, "trapped %s", ucsd_signal_reason(record->signal)),
            NULL};
    }
    return cause->name != NULL;
}

static bool aborted_by_runtime(ucsd_record_t *record, ucsd_cause_t *cause)
{
    const ucsd_trace_t *trace = ucsd_record_trace(record);

    if (!is_signal(record, SIGABRT) || record->signal->si_pid != record->identity.pid) {
        return false;
    }
    if (ucsd_trace_has_function(trace, "__assert_fail")) {
        *cause = (ucsd_cause_t){"assertion", "an assertion failed", NULL};
    } else if (ucsd_trace_has_function(trace, "std::terminate") &&
               (ucsd_trace_has_function(trace, "__cxa_throw") ||
                ucsd_trace_has_function(trace, "__cxa_rethrow"))) {
        *cause = (ucsd_cause_t){"uncaught-exception", "a C++ exception was not caught", NULL};
    }
    return cause->name != NULL;
}

/* The message that ended the process; or for a lost connection, the one that says most. */
static bool known_ucx_message(ucsd_record_t *record, ucsd_cause_t *cause)
{
    const ucsd_known_message_t *best = NULL;

    if (record->kind == UCSD_VERDICT_NETWORK) {
        for (size_t age = 1; age <= UCSD_MIN(record->ucx_message_count, 2U); age++) {
            const ucsd_known_message_t *known =
                ucsd_known_message(record->ucx_messages[record->ucx_message_count - age].text);
            best = known != NULL && (best == NULL || known < best) ? known : best;
        }
    }
    if (best == NULL && record->message != NULL) {
        best = ucsd_known_message(record->message);
    }
    if (best != NULL) {
        *cause = (ucsd_cause_t){"ucx-error", best->cause, best->remedy};
    }
    return best != NULL;
}

void ucsd_find_cause(ucsd_record_t *record)
{
    static rule_t *const rules[] = {wild_jump,  null_pointer,       stack_overflow,
                                    arithmetic, aborted_by_runtime, known_ucx_message};

    for (size_t i = 0; i < UCSD_COUNT(rules) && record->kind != UCSD_VERDICT_NONE; i++) {
        if (rules[i](record, &record->cause)) {
            return;
        }
    }
}
