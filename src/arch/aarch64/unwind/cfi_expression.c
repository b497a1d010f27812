/* Compilers need an expression for a frame that holds SVE vectors, whose length the kernel sets. */
#include "arch/aarch64/unwind/cfi_expression.h"

#include <sys/prctl.h>

#define DEPTH_MAX 8
#define NO_REG    UCSD_REG_COUNT

/* The length of a vector in words, which DWARF counts as a register. */
#define VECTOR_GRANULES 46

enum {
    OP_CONST1U = 0x08,
    OP_CONST2U = 0x0a,
    OP_CONST4U = 0x0c,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
    OP_BREGX = 0x92
};

typedef struct {
    ucsd_reg_offset_t items[DEPTH_MAX];
    size_t depth;
} operands_t;

static bool push(operands_t *operands, unsigned reg, uint64_t offset)
{
    if (operands->depth == DEPTH_MAX) {
        return false;
    }
    operands->items[operands->depth++] = (ucsd_reg_offset_t){reg, offset};
    return true;
}

/* The length is this thread's. Another process has the same unless it has asked for a different. */
static bool push_register(operands_t *operands, uint64_t reg, ucsd_byte_reader_t *reader)
{
    uint64_t offset = (uint64_t)ucsd_take_sleb128(reader);

    if (reg != VECTOR_GRANULES) {
        return reg <= UCSD_REG_SP && push(operands, (unsigned)reg, offset);
    }

    long length = syscall(SYS_prctl, PR_SVE_GET_VL, 0L, 0L, 0L, 0L);
    return length > 0 && push(operands, NO_REG, (length & PR_SVE_VL_LEN_MASK) / UCSD_WORD + offset);
}

static bool combine(operands_t *operands, unsigned op)
{
    if (operands->depth < 2) {
        return false;
    }

    ucsd_reg_offset_t right = operands->items[--operands->depth];
    ucsd_reg_offset_t left = operands->items[--operands->depth];
    switch (op) {
    case OP_PLUS:
        return (left.reg == NO_REG || right.reg == NO_REG) &&
               push(operands, UCSD_MIN(left.reg, right.reg), left.offset + right.offset);
    case OP_MINUS:
        return right.reg == NO_REG && push(operands, left.reg, left.offset - right.offset);
    default:
        return left.reg == NO_REG && right.reg == NO_REG &&
               push(operands, NO_REG, left.offset * right.offset);
    }
}

static bool execute(operands_t *operands, ucsd_byte_reader_t *reader)
{
    unsigned op = (unsigned)ucsd_take(reader, 1);

    switch (op) {
    case OP_LIT0 ... OP_LIT31:
        return push(operands, NO_REG, op - OP_LIT0);
    case OP_CONST1U:
        return push(operands, NO_REG, ucsd_take(reader, 1));
    case OP_CONST2U:
        return push(operands, NO_REG, ucsd_take(reader, 2));
    case OP_CONST4U:
        return push(operands, NO_REG, ucsd_take(reader, 4));
    case OP_CONSTU:
        return push(operands, NO_REG, ucsd_take_uleb128(reader));
    case OP_CONSTS:
        return push(operands, NO_REG, (uint64_t)ucsd_take_sleb128(reader));
    case OP_BREG0 ... OP_BREG31:
        return push_register(operands, op - OP_BREG0, reader);
    case OP_BREGX:
        return push_register(operands, ucsd_take_uleb128(reader), reader);
    case OP_PLUS_UCONST:
        return push(operands, NO_REG, ucsd_take_uleb128(reader)) && combine(operands, OP_PLUS);
    case OP_PLUS:
    case OP_MINUS:
    case OP_MUL:
        return combine(operands, op);
    default:
        return false;
    }
}

bool ucsd_cfi_read_expression(ucsd_byte_reader_t *reader, ucsd_reg_offset_t *value_p)
{
    uint32_t length = (uint32_t)ucsd_take_uleb128(reader);
    uint64_t end = reader->at + length;
    operands_t operands = {.depth = 0};
    bool is_simple = true;

    while (is_simple && reader->at < end) {
        is_simple = execute(&operands, reader);
    }
    reader->at = end;
    *value_p = operands.items[0];
    return is_simple && operands.depth == 1 && value_p->reg != NO_REG;
}
