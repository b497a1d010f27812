/* Reading the table behind a switch statement, while going through its function in order. */
#ifndef UCSD_ARCH_X86_64_UNWIND_JUMP_TABLE_H
#define UCSD_ARCH_X86_64_UNWIND_JUMP_TABLE_H

#include "arch/x86_64/unwind/instruction.h"

/** All zeros to begin with. */
typedef struct {
    uint64_t addresses[8]; /* the latest that were loaded; the table's may be before a loop */
    unsigned address_count;
    int64_t highest_case; /* from the range check */
    uint64_t check_address;
} ucsd_table_finder_t;

/**
 * Show the finder the next instruction. If that is a jump through a table, visit each of the
 * table's targets that lies in @a function.
 */
void ucsd_table_finder_feed(ucsd_table_finder_t *finder, ucsd_space_t *space,
                            const ucsd_instruction_t *instruction, ucsd_range_t function,
                            void (*visit)(uint64_t target, void *arg), void *arg);

#endif
