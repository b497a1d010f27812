/* Finding the FDE of an address. Interpreting it is left to ucsd_arch_cfi_recipe(). */
#ifndef UCSD_UNWIND_EH_FRAME_H
#define UCSD_UNWIND_EH_FRAME_H

#include "unwind/module.h"

typedef struct {
    ucsd_range_t code;
    uint64_t address;
} ucsd_fde_t;

/** The instructions of an FDE and of its CIE, with what their operands are multiplied by. */
typedef struct {
    ucsd_range_t initial;
    ucsd_range_t instructions;
    uint64_t code_factor;
    uint64_t data_factor; /* signed */
    uint64_t return_column;
} ucsd_cfi_program_t;

/** Find the FDE that covers @a ip. Tables are read from memory, so a deleted file has them too. */
bool ucsd_fde_find(ucsd_module_t *module, uint64_t ip, ucsd_fde_t *fde);

bool ucsd_fde_program(const ucsd_module_t *module, const ucsd_fde_t *fde,
                      ucsd_cfi_program_t *program);

/** Append a ucsd_fde_t for each FDE of the module, in no particular order. */
void ucsd_fde_list(const ucsd_module_t *module, ucsd_vector_t *fdes);

#endif
