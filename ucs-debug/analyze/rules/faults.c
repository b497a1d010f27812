/* What the signal and the faulting instruction say. */
#include "analyze/rules/rules.h"
#include "arch/instruction_set.h"
#include "capture/proc.h"

/* A push, a leaf's red zone and a stack probe all stay this close below the stack pointer. */
#define BELOW_SP_MAX UCSD_PAGE_SIZE

/* It has no name in verdict.cause, since the process itself is not at fault. */
ucsd_cause_t ucsd_rule_sent_signal(const ucsd_evidence_t *evidence)
{
    ucsd_record_t *record = evidence->record;

    if (record->signal == NULL || !ucsd_signal_was_sent(record->signal) ||
        record->signal->si_pid == record->identity.pid) {
        return UCSD_NO_CAUSE;
    }

    pid_t sender = record->signal->si_pid;
    const char *name = evidence->is_live ? ucsd_proc_thread_name(&record->arena, sender) : NULL;
    return (ucsd_cause_t){
        NULL,
        UCSD_SAY(evidence,
                 "the signal was sent by pid %d%s, uid %u, and is no fault of this process", sender,
                 name != NULL ? UCSD_SAY(evidence, " (%s)", name) : "", record->signal->si_uid),
        "find out why that process sent it; the stack shows only where it arrived"};
}

ucsd_cause_t ucsd_rule_wild_jump(const ucsd_evidence_t *evidence)
{
    uint64_t address;

    if (!ucsd_fault_address(evidence, SIGSEGV, &address) ||
        address != ucsd_record_trace(evidence->record)->frames[0].ip) {
        return UCSD_NO_CAUSE;
    }
    return (ucsd_cause_t){"wild-jump",
                          UCSD_SAY(evidence, "jump to 0x%lx, which is not code", address),
                          "look for a bad function pointer, or a buffer overrun on the stack"};
}

ucsd_cause_t ucsd_rule_null_pointer(const ucsd_evidence_t *evidence)
{
    uint64_t address;

    if (!ucsd_fault_address(evidence, SIGSEGV, &address) || address >= UCSD_NULL_REACH) {
        return UCSD_NO_CAUSE;
    }
    return (ucsd_cause_t){
        "null-pointer",
        UCSD_SAY(evidence, "%s through a null pointer%s", evidence->record->access ?: "access",
                 address != 0 ? UCSD_SAY(evidence, ", at offset 0x%lx", address) : ""),
        "look for an allocation that failed, or a pointer that was never set"};
}

static bool is_openmp_worker(const ucsd_trace_t *trace)
{
    static const char *const runtimes[] = {"libgomp", "libomp", "libiomp", NULL};

    for (size_t i = 0; i < trace->count; i++) {
        if (trace->frames[i].module != NULL &&
            ucsd_starts_with_one_of(ucsd_basename(trace->frames[i].module->path), runtimes)) {
            return true;
        }
    }
    return false;
}

/* A thread's stack is one mapping. The main one grows, so it is its limit that ran out. */
static uint64_t stack_size(const ucsd_evidence_t *evidence, bool is_main)
{
    const ucsd_trace_t *trace = ucsd_record_trace(evidence->record);
    const ucsd_kept_mapping_t *mapping =
        ucsd_mapping_at(evidence, trace->frames[trace->count - 1].sp);

    if (is_main) {
        return evidence->is_live ? ucsd_proc_limit(evidence->record->identity.pid, "Max stack size")
                                 : UINT64_MAX;
    }
    return mapping != NULL && evidence->is_live ? mapping->range.end - mapping->range.start
                                                : UINT64_MAX;
}

ucsd_cause_t ucsd_rule_stack_overflow(const ucsd_evidence_t *evidence)
{
    ucsd_record_t *record = evidence->record;
    uint64_t address;

    if (!ucsd_fault_address(evidence, SIGSEGV, &address)) {
        return UCSD_NO_CAUSE;
    }

    /* The fault is in the function's own frame, and there is a real stack above it. */
    const ucsd_trace_t *trace = ucsd_record_trace(record);
    const ucsd_frame_t *frame = &trace->frames[0];
    if (trace->end != UCSD_STEP_END || address + BELOW_SP_MAX < frame->sp ||
        address >= (frame->cfa ?: frame->sp + BELOW_SP_MAX)) {
        return UCSD_NO_CAUSE;
    }

    bool is_main = ucsd_record_thread(record, 0)->tid == record->identity.pid;
    uint64_t size = stack_size(evidence, is_main);
    const char *knob = is_main ? "raise `ulimit -s` in the job"
                       : is_openmp_worker(trace)
                           ? "raise OMP_STACKSIZE"
                           : "give this thread more with pthread_attr_setstacksize()";
    return (ucsd_cause_t){"stack-overflow",
                          size == UINT64_MAX
                              ? "stack overflow"
                              : UCSD_SAY(evidence, "stack overflow: %s stack of %s is used up",
                                         is_main ? "the main thread's" : "this thread's",
                                         ucsd_size_text(size, &record->arena)),
                          UCSD_SAY(evidence, "unless the recursion is endless, %s", knob)};
}

ucsd_cause_t ucsd_rule_arithmetic(const ucsd_evidence_t *evidence)
{
    int code = ucsd_is_signal(evidence, SIGFPE) ? evidence->record->signal->si_code : 0;
    const char *remedy =
        code == FPE_FLTDIV   ? "check the divisor, or the argument of a logarithm"
        : code == FPE_FLTINV ? "look for a NaN, 0/0, or the root of a negative number"
        : code == FPE_FLTOVF ? "look for a value that diverges, or use a wider type"
                             : "this is usually harmless, so trap only invalid, zero and overflow";

    if (code == FPE_INTDIV) {
        return (ucsd_cause_t){"integer-divide",
                              "integer division by zero, or of the lowest integer by -1",
                              "check the divisor; a count of ranks or of elements may be 0"};
    }
    if (code >= FPE_FLTDIV && code <= FPE_FLTINV) {
        return (ucsd_cause_t){
            "fp-trap",
            UCSD_SAY(evidence, "trapped %s", ucsd_signal_reason(evidence->record->signal)), remedy};
    }
    return UCSD_NO_CAUSE;
}

ucsd_cause_t ucsd_rule_unsupported_instruction(const ucsd_evidence_t *evidence)
{
    const ucsd_trace_t *trace = ucsd_record_trace(evidence->record);
    ucsd_extension_use_t use;

    if (!ucsd_is_signal(evidence, SIGILL) || evidence->record->signal->si_code <= 0 ||
        evidence->space == NULL || trace->count == 0 ||
        !ucsd_arch_extension_at(evidence->space, trace->frames->ip, &use) ||
        (evidence->is_live && ucsd_arch_has_extension(&use))) {
        return UCSD_NO_CAUSE;
    }
    return (ucsd_cause_t){
        "unsupported-instruction",
        UCSD_SAY(evidence, "the instruction %s in %s needs %s, which this CPU lacks",
                 use.instruction,
                 trace->frames->module != NULL ? ucsd_basename(trace->frames->module->path)
                                               : "generated code",
                 use.extension),
        "rebuild that for this node's CPU (without another machine's -march=native), or run on "
        "nodes that have it"};
}
