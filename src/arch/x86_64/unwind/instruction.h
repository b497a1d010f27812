/* An instruction, reduced to what it does to control flow and to the integer registers. */
#ifndef UCSD_ARCH_X86_64_UNWIND_INSTRUCTION_H
#define UCSD_ARCH_X86_64_UNWIND_INSTRUCTION_H

#include "unwind/space.h"

#define UCSD_NO_REG 0xff

typedef enum {
    UCSD_OP_OTHER,
    UCSD_OP_PADDING,
    UCSD_OP_CALL,
    UCSD_OP_JUMP,
    UCSD_OP_BRANCH, /* conditional */
    UCSD_OP_BRANCH_IF_UNEQUAL,
    UCSD_OP_RETURN,
    UCSD_OP_TRAP,
    UCSD_OP_PUSH,
    UCSD_OP_POP,
    UCSD_OP_MOVE,
    UCSD_OP_EXCHANGE,
    UCSD_OP_LOAD_ADDRESS,
    UCSD_OP_ADD,
    UCSD_OP_SUBTRACT,
    UCSD_OP_COMPARE,
    UCSD_OP_ENTER,
    UCSD_OP_LEAVE
} ucsd_op_t;

typedef enum {
    UCSD_OPERAND_OTHER,
    UCSD_OPERAND_REGISTER, /* a whole 64-bit one */
    UCSD_OPERAND_SUBREGISTER,
    UCSD_OPERAND_IMMEDIATE,
    UCSD_OPERAND_MEMORY, /* at reg + number; at number if reg is UCSD_NO_REG */
    UCSD_OPERAND_INDEXED /* the same, plus an index register */
} ucsd_operand_kind_t;

typedef struct {
    uint8_t kind;
    uint8_t reg;
    int64_t number;
} ucsd_operand_t;

typedef struct {
    uint64_t address;
    uint64_t next;
    uint64_t target; /* of a direct call, jump or branch; else 0 */
    ucsd_op_t op;
    ucsd_operand_t first, second; /* in Intel's order: the destination first */
    uint32_t written;             /* a bit for each integer register that it changes */
} ucsd_instruction_t;

/** Bytes that are no instruction decode as a UCSD_OP_TRAP of one byte; unreadable ones fail. */
bool ucsd_decode(ucsd_window_t *code, uint64_t address, ucsd_instruction_t *instruction);

static inline bool ucsd_is_branch(const ucsd_instruction_t *instruction)
{
    return instruction->op == UCSD_OP_BRANCH || instruction->op == UCSD_OP_BRANCH_IF_UNEQUAL;
}

static inline bool ucsd_is_direct_jump(const ucsd_instruction_t *instruction)
{
    return instruction->target != 0 && instruction->op != UCSD_OP_CALL;
}

static inline bool ucsd_ends_flow(const ucsd_instruction_t *instruction)
{
    return instruction->op == UCSD_OP_JUMP || instruction->op == UCSD_OP_RETURN ||
           instruction->op == UCSD_OP_TRAP;
}

static inline bool ucsd_is_register(ucsd_operand_t operand, unsigned reg)
{
    return operand.kind == UCSD_OPERAND_REGISTER && operand.reg == reg;
}

#endif
