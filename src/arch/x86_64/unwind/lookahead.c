#include "arch/x86_64/unwind/lookahead.h"

#define INSTRUCTIONS_MAX 400

/* False if the instruction moves the stack pointer by an amount that is not constant. */
static bool count_pushed(const ucsd_instruction_t *instruction, int64_t *pushed_p)
{
    ucsd_operand_t source = instruction->second;

    /* That ends a loop which probes a large frame, and one pass through it is not all. */
    if (instruction->op == UCSD_OP_COMPARE && (ucsd_is_register(instruction->first, UCSD_REG_SP) ||
                                               ucsd_is_register(source, UCSD_REG_SP))) {
        return false;
    }
    if (instruction->op == UCSD_OP_PUSH || instruction->op == UCSD_OP_POP) {
        *pushed_p += instruction->op == UCSD_OP_PUSH ? UCSD_WORD : -UCSD_WORD;
    } else if ((instruction->written & 1U << UCSD_REG_SP) == 0 || instruction->op == UCSD_OP_CALL) {
        return true;
    } else if (instruction->op == UCSD_OP_SUBTRACT && source.kind == UCSD_OPERAND_IMMEDIATE) {
        *pushed_p += source.number;
    } else if ((instruction->op == UCSD_OP_ADD && source.kind == UCSD_OPERAND_IMMEDIATE) ||
               (instruction->op == UCSD_OP_LOAD_ADDRESS && source.kind == UCSD_OPERAND_MEMORY &&
                source.reg == UCSD_REG_SP)) {
        *pushed_p -= source.number;
    } else {
        return false;
    }
    return true;
}

static bool reads_frame_pointer(const ucsd_instruction_t *instruction)
{
    return instruction->op == UCSD_OP_LEAVE || (instruction->op != UCSD_OP_PADDING &&
                                                ((instruction->first.kind >= UCSD_OPERAND_MEMORY &&
                                                  instruction->first.reg == UCSD_REG_FP) ||
                                                 (instruction->second.kind >= UCSD_OPERAND_MEMORY &&
                                                  instruction->second.reg == UCSD_REG_FP)));
}

void ucsd_look_ahead(ucsd_window_t *code, uint64_t start, ucsd_range_t bounds,
                     bool (*is_known)(uint64_t address, void *arg), void *arg,
                     ucsd_lookahead_t *result)
{
    ucsd_instruction_t instruction;
    bool set_frame_pointer = false;
    bool follows_call = false;
    uint64_t at = start;

    *result = (ucsd_lookahead_t){0};
    for (int count = 0; count < INSTRUCTIONS_MAX; count++) {
        /* If a call does not return, what follows it belongs to another path. */
        if (count > 0 && is_known != NULL && is_known(at, arg)) {
            result->joined = follows_call ? 0 : at;
            return;
        }
        if (!ucsd_range_holds(bounds, at) || !ucsd_decode(code, at, &instruction) ||
            (follows_call && instruction.op == UCSD_OP_PADDING)) {
            return;
        }

        result->returns = instruction.op == UCSD_OP_RETURN;
        result->needs_a_frame |= !set_frame_pointer && reads_frame_pointer(&instruction);
        set_frame_pointer |= (instruction.written & 1U << UCSD_REG_FP) != 0;
        if (result->returns || !count_pushed(&instruction, &result->pushed)) {
            return;
        }
        result->needs_a_frame |= result->pushed < 0;
        result->has_prologue |= result->pushed > 0 && !result->calls && !result->needs_a_frame;

        follows_call = instruction.op == UCSD_OP_CALL;
        if (follows_call && !result->calls) {
            result->calls = true;
            result->pushed_at_call = result->pushed;
        }
        at = ucsd_ends_flow(&instruction) ? instruction.target : instruction.next;
    }
}

ucsd_entry_fit_t ucsd_weigh_entry(ucsd_window_t *code, ucsd_range_t range)
{
    ucsd_lookahead_t ahead;

    ucsd_look_ahead(code, range.start, range, NULL, NULL, &ahead);
    if (ahead.needs_a_frame || (ahead.returns && ahead.pushed != 0)) {
        return UCSD_ENTRY_NO;
    }

    /* gcc does not align the stack for a local function that has no need of it. */
    if (!ahead.returns && !ucsd_lookahead_is_aligned(&ahead, UCSD_WORD)) {
        return ahead.has_prologue ? UCSD_ENTRY_MAYBE : UCSD_ENTRY_NO;
    }
    if (ahead.has_prologue) {
        return UCSD_ENTRY_WITH_PROLOGUE;
    }
    return ahead.returns ? UCSD_ENTRY_YES : UCSD_ENTRY_MAYBE;
}
