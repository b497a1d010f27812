/* What the registers and the stack hold at one point of a function, in terms of its entry. */
#ifndef UCSD_ARCH_X86_64_UNWIND_FRAME_STATE_H
#define UCSD_ARCH_X86_64_UNWIND_FRAME_STATE_H

#include "arch/x86_64/unwind/instruction.h"
#include "unwind/recipe.h"

typedef enum {
    UCSD_VALUE_UNKNOWN,
    UCSD_VALUE_CFA,      /* the CFA + number */
    UCSD_VALUE_REBASED,  /* the stack pointer right after realignment or alloca, + number */
    UCSD_VALUE_ORIGINAL, /* what register `number` held at entry; for RIP, the return address */
    UCSD_VALUE_CONSTANT,
    UCSD_VALUE_INDEXED /* computed with an index, as the target of a jump table is */
} ucsd_value_kind_t;

typedef struct {
    int32_t kind;
    int32_t number;
} ucsd_value_t;

#define UCSD_SLOTS_MAX 10

typedef struct {
    ucsd_value_t regs[UCSD_REG_IP];
    struct {
        ucsd_value_t address; /* unknown in a free slot */
        ucsd_value_t content;
    } slots[UCSD_SLOTS_MAX];
    int32_t compared_with_sp; /* the register in the latest comparison, or UCSD_NO_REG */
} ucsd_frame_state_t;

void ucsd_frame_state_at_entry(ucsd_frame_state_t *state);

/** Move past one instruction. After a branch, this is the state when it is not taken. */
void ucsd_frame_state_execute(ucsd_frame_state_t *state, const ucsd_instruction_t *instruction);

/** Keep what also holds on another path into the same place. Returns whether anything changed. */
bool ucsd_frame_state_merge(ucsd_frame_state_t *state, const ucsd_frame_state_t *other);

/** The bytes between the stack pointer and the CFA: 8 at entry. False if that is not constant. */
bool ucsd_frame_state_depth(const ucsd_frame_state_t *state, int64_t *depth_p);

void ucsd_frame_state_recipe(const ucsd_frame_state_t *state, ucsd_recipe_t *recipe);

#endif
