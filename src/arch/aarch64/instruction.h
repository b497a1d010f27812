/* Instructions are words of 32 bits, so each kind is known by the bits that are not operands. */
#ifndef UCSD_ARCH_AARCH64_INSTRUCTION_H
#define UCSD_ARCH_AARCH64_INSTRUCTION_H

#include "unwind/space.h"

#define UCSD_A64_SIZE 4

#define UCSD_A64_SYSTEM_CALL 0xd4000001 /* svc #0 */

typedef struct {
    uint32_t mask, bits;
} ucsd_a64_pattern_t;

static inline bool ucsd_a64_matches(uint32_t instruction, ucsd_a64_pattern_t pattern)
{
    return (instruction & pattern.mask) == pattern.bits;
}

/** 0, which is no instruction, if @a address is unreadable or not aligned. */
static inline uint32_t ucsd_a64_fetch(ucsd_space_t *space, uint64_t address)
{
    uint32_t instruction;

    return address % UCSD_A64_SIZE == 0 &&
                   ucsd_space_get(space, address, &instruction, sizeof(instruction))
               ? instruction
               : 0;
}

#endif
