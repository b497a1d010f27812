/* What the signal and the faulting instruction say. */
#include "analyze/rules/access.h"
#include "arch/instruction_set.h"
#include "capture/proc.h"
#include "model/fold.h"
#include "model/names.h"

/* A push, a leaf's red zone and a stack probe all stay this close below the stack pointer. */
#define BELOW_SP_MAX (ucsd_page_size())

static const char *test_sent_signal(const ucsd_evidence_t *evidence)
{
    ucsd_record_t *record = evidence->record;

    if (record->signal == NULL || !ucsd_signal_was_sent(record->signal) ||
        record->signal->si_pid == record->identity.pid) {
        return NULL;
    }

    pid_t sender = record->signal->si_pid;
    const char *name =
        ucsd_is_live(evidence) ? ucsd_proc_thread_name(&record->arena, sender) : NULL;
    return UCSD_SAY(
        evidence, "the signal was sent by pid %d%s, uid %u, and is no fault of this process",
        sender, name != NULL ? UCSD_SAY(evidence, " (%s)", name) : "", record->signal->si_uid);
}

/* It has no name in verdict.cause, since the process itself is not at fault. */
const ucsd_rule_t ucsd_rule_sent_signal = {
    .needs = UCSD_SOURCE_CORE,
    .test = test_sent_signal,
    .remedy = "find out why that process sent it; the stack shows only where it arrived",
};

/* The processor refuses an impossible target before it leaves the instruction. */
static const char *describe_refused_jump(const ucsd_evidence_t *evidence)
{
    ucsd_operands_t operands = ucsd_faulting_operands(evidence);

    if (operands.transfer == UCSD_TRANSFER_NONE || ucsd_arch_is_possible_address(operands.target)) {
        return NULL;
    }
    return UCSD_SAY(evidence,
                    operands.transfer == UCSD_TRANSFER_RETURN
                        ? "return to 0x%lx, which is not code: the stack was overwritten, as by an "
                          "overrun of a local array"
                        : "jump to 0x%lx, which is not code",
                    operands.target);
}

static const char *test_wild_jump(const ucsd_evidence_t *evidence)
{
    uint64_t address;

    if (ucsd_is_general_fault(evidence)) {
        return describe_refused_jump(evidence);
    }

    /* On aarch64, a target that is not a multiple of 4 is a fault of alignment. */
    bool is_misaligned =
        ucsd_is_signal(evidence, SIGBUS) && evidence->record->signal->si_code == BUS_ADRALN;
    if (!ucsd_fault_address(evidence, is_misaligned ? SIGBUS : SIGSEGV, &address) ||
        address != ucsd_arch_reported_address(ucsd_record_trace(evidence->record)->frames[0].ip)) {
        return NULL;
    }

    const char *lacks = address == 0 ? ucsd_describe_lacks(evidence) : NULL;
    return UCSD_SAY(evidence, "jump to 0x%lx, which is not code%s%s%s", address,
                    address == 0 ? ", as in a call through a null pointer" : "",
                    lacks != NULL ? ": " : "", lacks ?: "");
}

const ucsd_rule_t ucsd_rule_wild_jump = {
    .name = "wild-jump",
    .needs = UCSD_SOURCE_CORE,
    .test = test_wild_jump,
    .remedy = "look for a bad function pointer, or a buffer overrun on the stack",
};

static bool is_openmp_worker(const ucsd_trace_t *trace)
{
    for (size_t i = 0; i < trace->count; i++) {
        if (ucsd_module_is(trace->frames[i].module, UCSD_LIBRARY_OPENMP)) {
            return true;
        }
    }
    return false;
}

static bool is_main_thread(const ucsd_record_t *record)
{
    return ucsd_record_thread(record, 0)->tid == record->identity.pid;
}

/* A thread's stack is one mapping. The main one grows, so it is its limit that ran out. */
static uint64_t stack_size(const ucsd_evidence_t *evidence, bool is_main)
{
    const ucsd_trace_t *trace = ucsd_record_trace(evidence->record);
    const ucsd_kept_mapping_t *mapping =
        ucsd_mapping_at(evidence, trace->frames[trace->count - 1].sp);

    if (is_main) {
        return ucsd_is_live(evidence)
                   ? ucsd_proc_limit(evidence->record->identity.pid, "Max stack size")
                   : UINT64_MAX;
    }
    return mapping != NULL && ucsd_is_live(evidence) ? mapping->range.end - mapping->range.start
                                                     : UINT64_MAX;
}

/* The frame whose variables take most of what the stack holds, or NULL. */
static const ucsd_frame_t *find_large_frame(const ucsd_trace_t *trace)
{
    const uint64_t size_min = 256 << 10;
    uint64_t used = trace->frames[trace->count - 1].sp - trace->frames->sp;

    for (const ucsd_frame_t *frame = trace->frames; frame < trace->frames + trace->count; frame++) {
        if (frame->cfa > frame->sp && frame->cfa - frame->sp > UCSD_MAX(used / 2, size_min) &&
            !frame->is_inlined && frame->function != NULL) {
            return frame;
        }
    }
    return NULL;
}

static const char *describe_stack_use(const ucsd_evidence_t *evidence)
{
    const uint64_t depth_min = 100;
    ucsd_arena_t *arena = &evidence->record->arena;
    const ucsd_trace_t *trace = ucsd_record_trace(evidence->record);
    const ucsd_frame_t *large = find_large_frame(trace);

    if (large != NULL) {
        return UCSD_SAY(evidence, ", and the local variables of %s need %s",
                        ucsd_bare_name(large->function, arena),
                        ucsd_size_text(large->cfa - large->sp, arena));
    }
    for (const ucsd_frame_t *frame = trace->frames; frame < trace->frames + trace->count; frame++) {
        if (frame->repeats >= depth_min) {
            return UCSD_SAY(evidence, " by a recursion that is %lu calls deep",
                            frame->cycle * (frame->repeats + 1));
        }
    }
    return "";
}

static const char *test_stack_overflow(const ucsd_evidence_t *evidence)
{
    ucsd_record_t *record = evidence->record;
    uint64_t address;

    if (!ucsd_fault_address(evidence, SIGSEGV, &address)) {
        return NULL;
    }

    /* The fault is in the function's own frame, and there is a real stack above it. */
    const ucsd_trace_t *trace = ucsd_record_trace(record);
    const ucsd_frame_t *frame = &trace->frames[0];
    if (trace->end != UCSD_STEP_END || address + BELOW_SP_MAX < frame->sp ||
        address >= (frame->cfa ?: frame->sp + BELOW_SP_MAX)) {
        return NULL;
    }

    bool is_main = is_main_thread(record);
    uint64_t size = stack_size(evidence, is_main);
    if (size == UINT64_MAX) {
        return "stack overflow";
    }
    return UCSD_SAY(evidence, "stack overflow: %s stack of %s is used up%s",
                    is_main ? "the main thread's" : "this thread's",
                    ucsd_size_text(size, &record->arena), describe_stack_use(evidence));
}

static const char *advise_on_stack(const ucsd_evidence_t *evidence)
{
    const char *knob = "give this thread more with pthread_attr_setstacksize()";

    if (is_main_thread(evidence->record)) {
        knob = "raise `ulimit -s` in the job";
    } else if (is_openmp_worker(ucsd_record_trace(evidence->record))) {
        knob = "raise OMP_STACKSIZE";
    }
    return UCSD_SAY(evidence, "%s %s",
                    find_large_frame(ucsd_record_trace(evidence->record)) != NULL
                        ? "allocate the large arrays on the heap, or"
                        : "unless the recursion is endless,",
                    knob);
}

const ucsd_rule_t ucsd_rule_stack_overflow = {
    .name = "stack-overflow",
    .needs = UCSD_SOURCE_CORE,
    .test = test_stack_overflow,
    .advise = advise_on_stack,
};

static int arithmetic_code(const ucsd_evidence_t *evidence)
{
    return ucsd_is_signal(evidence, SIGFPE) ? evidence->record->signal->si_code : 0;
}

static const char *find_zero_divisor(const ucsd_evidence_t *evidence)
{
    UCSD_FOR_EACH (const ucsd_access_t, access, &evidence->record->accesses) {
        if (access->is_zero_divisor) {
            return access->base;
        }
    }
    return NULL;
}

static const char *test_integer_divide(const ucsd_evidence_t *evidence)
{
    const char *divisor = find_zero_divisor(evidence);

    if (arithmetic_code(evidence) != FPE_INTDIV) {
        return NULL;
    }
    if (divisor != NULL) {
        return UCSD_SAY(evidence, "integer division by zero: `%s` is 0", divisor);
    }
    return ucsd_faulting_operands(evidence).divides_by_zero
               ? "integer division by zero"
               : "integer division by zero, or of the lowest integer by -1";
}

const ucsd_rule_t ucsd_rule_integer_divide = {
    .name = "integer-divide",
    .needs = UCSD_SOURCE_CORE,
    .test = test_integer_divide,
    .remedy = "check the divisor; a count of ranks or of elements may be 0",
};

/* Only a reduction computes with the program's numbers. Other calls make NaNs of their own. */
static const ucsd_module_record_t *find_trapping_library(const ucsd_evidence_t *evidence)
{
    const ucsd_trace_t *trace = ucsd_record_trace(evidence->record);
    const char *call = ucsd_trace_mpi_call(trace, &evidence->record->arena);

    return call != NULL && strcasestr(call, "reduce") == NULL && strcasestr(call, "scan") == NULL &&
                   strcasestr(call, "accumulate") == NULL && !ucsd_starts_with(call, "MPI_Wait")
               ? trace->frames->module
               : NULL;
}

static const char *test_fp_trap(const ucsd_evidence_t *evidence)
{
    int code = arithmetic_code(evidence);

    if (code < FPE_FLTDIV || code > FPE_FLTINV) {
        return NULL;
    }

    const char *reason = ucsd_signal_reason(evidence->record->signal);
    const char *divisor =
        code == FPE_FLTDIV || code == FPE_FLTINV ? find_zero_divisor(evidence) : NULL;
    const ucsd_module_record_t *library = find_trapping_library(evidence);
    if (library != NULL) {
        return UCSD_SAY(evidence, "trapped %s in %s, and not in your code", reason,
                        ucsd_basename(library->path));
    }
    return UCSD_SAY(evidence, "trapped %s%s", reason,
                    divisor != NULL ? UCSD_SAY(evidence, ": the divisor `%s` is 0", divisor) : "");
}

static const char *advise_on_trap(const ucsd_evidence_t *evidence)
{
    if (find_trapping_library(evidence) != NULL) {
        return "turn floating-point traps off around that call, or on only after it";
    }
    switch (arithmetic_code(evidence)) {
    case FPE_FLTDIV:
        return "check the divisor, or the argument of a logarithm";
    case FPE_FLTINV:
        return "look for a NaN, 0/0, or the root of a negative number";
    case FPE_FLTOVF:
        return "look for a value that diverges, or use a wider type";
    default:
        return "this is usually harmless, so trap only invalid, zero and overflow";
    }
}

const ucsd_rule_t ucsd_rule_fp_trap = {
    .name = "fp-trap",
    .needs = UCSD_SOURCE_CORE,
    .test = test_fp_trap,
    .advise = advise_on_trap,
};

static const char *test_unsupported_instruction(const ucsd_evidence_t *evidence)
{
    const ucsd_trace_t *trace = ucsd_record_trace(evidence->record);
    ucsd_extension_use_t use;

    if (!ucsd_is_signal(evidence, SIGILL) || evidence->record->signal->si_code <= 0 ||
        evidence->space == NULL || trace->count == 0 ||
        !ucsd_arch_extension_at(evidence->space, trace->frames->ip, &use) ||
        (ucsd_is_live(evidence) && ucsd_arch_has_extension(&use))) {
        return NULL;
    }
    return UCSD_SAY(evidence, "the instruction %s in %s needs %s, which this CPU lacks",
                    use.instruction,
                    trace->frames->module != NULL ? ucsd_basename(trace->frames->module->path)
                                                  : "generated code",
                    use.extension);
}

const ucsd_rule_t ucsd_rule_unsupported_instruction = {
    .name = "unsupported-instruction",
    .needs = UCSD_SOURCE_CORE,
    .test = test_unsupported_instruction,
    .remedy = "rebuild that for this node's CPU (without another machine's -march=native), or run "
              "on nodes that have it",
};
