/* What one instruction was about to do, by its bytes and the registers. */
#ifndef UCSD_ARCH_OPERANDS_H
#define UCSD_ARCH_OPERANDS_H

#include "arch/arch.h"
#include "unwind/space.h"

typedef struct {
    uint64_t address;
    unsigned size;

    /* The registers that the address is the sum of, besides a constant. */
    uint64_t base;
    int64_t index;
    unsigned scale; /* of the index; 0 if there is none */
} ucsd_memory_operand_t;

typedef struct {
    ucsd_memory_operand_t memory[2];
    size_t memory_count;

    enum {
        UCSD_TRANSFER_NONE,
        UCSD_TRANSFER_JUMP, /* or a call, through a register or memory */
        UCSD_TRANSFER_RETURN
    } transfer;
    uint64_t target;

    bool divides_by_zero; /* an integer */
} ucsd_operands_t;

/** For the instruction that @a regs point to. What cannot be worked out is left as zeros. */
ucsd_operands_t ucsd_arch_read_operands(ucsd_space_t *space, const ucsd_regs_t *regs);

#endif
