/*
 * Compilers need an expression for a frame that is realigned or holds vectors of unknown length,
 * and linkers for the PLT, whose frame depends on the instruction's address.
 */
#include "unwind/cfi_expression.h"

#include "arch/arch.h"

#define DEPTH_MAX 8
#define NO_REG    UCSD_REG_COUNT

enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08,
    OP_CONST2U = 0x0a,
    OP_CONST4U = 0x0c,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
    OP_BREGX = 0x92
};

typedef struct {
    ucsd_cfi_value_t items[DEPTH_MAX];
    size_t depth;
    uint64_t ip; /* a constant, since a recipe is for one address */
} operands_t;

static bool push(operands_t *operands, unsigned reg, uint64_t offset)
{
    if (operands->depth == DEPTH_MAX) {
        return false;
    }
    operands->items[operands->depth++] = (ucsd_cfi_value_t){.reg = reg, .offset = offset};
    return true;
}

static bool push_register(operands_t *operands, uint64_t reg, ucsd_byte_reader_t *reader)
{
    uint64_t offset = (uint64_t)ucsd_take_sleb128(reader);

    if (reg < UCSD_REG_IP) {
        return push(operands, (unsigned)reg, offset);
    }

    uint64_t constant = reg == UCSD_REG_IP ? operands->ip : ucsd_arch_constant_register(reg);
    return constant != 0 && push(operands, NO_REG, constant + offset);
}

static bool dereference(operands_t *operands)
{
    ucsd_cfi_value_t *only = &operands->items[0];

    if (operands->depth != 1 || only->is_indirect) {
        return false;
    }
    only->is_indirect = true;
    return true;
}

static uint64_t calculate(unsigned op, uint64_t left, uint64_t right)
{
    switch (op) {
    case OP_AND:
        return left & right;
    case OP_SHL:
        return right < 64 ? left << right : 0;
    case OP_GE:
        return (int64_t)left >= (int64_t)right;
    default:
        return left * right;
    }
}

static bool combine(operands_t *operands, unsigned op)
{
    if (operands->depth < 2) {
        return false;
    }

    ucsd_cfi_value_t right = operands->items[--operands->depth];
    ucsd_cfi_value_t left = operands->items[--operands->depth];
    if (left.is_indirect) {
        operands->items[operands->depth++].addend += right.offset;
        return op == OP_PLUS && right.reg == NO_REG;
    }
    switch (op) {
    case OP_PLUS:
        return (left.reg == NO_REG || right.reg == NO_REG) &&
               push(operands, UCSD_MIN(left.reg, right.reg), left.offset + right.offset);
    case OP_MINUS:
        return right.reg == NO_REG && push(operands, left.reg, left.offset - right.offset);
    default:
        return left.reg == NO_REG && right.reg == NO_REG &&
               push(operands, NO_REG, calculate(op, left.offset, right.offset));
    }
}

static bool execute(operands_t *operands, ucsd_byte_reader_t *reader)
{
    unsigned op = (unsigned)ucsd_take(reader, 1);

    switch (op) {
    case OP_DEREF:
        return dereference(operands);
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
    case OP_AND:
    case OP_SHL:
    case OP_GE:
        return combine(operands, op);
    default:
        return false;
    }
}

bool ucsd_cfi_read_expression(ucsd_byte_reader_t *reader, uint64_t ip, ucsd_cfi_value_t *value_p)
{
    uint32_t length = (uint32_t)ucsd_take_uleb128(reader);
    uint64_t end = reader->at + length;
    operands_t operands = {.ip = ip};
    bool is_simple = true;

    while (is_simple && reader->at < end) {
        is_simple = execute(&operands, reader);
    }
    reader->at = end;
    *value_p = operands.items[0];
    return is_simple && operands.depth == 1 && value_p->reg != NO_REG;
}
