/* Finding the FDE of an address. Interpreting it is left to libunwind (cfi.h). */
#ifndef UCSD_UNWIND_EH_FRAME_H
#define UCSD_UNWIND_EH_FRAME_H

#include "unwind/module.h"

typedef struct {
    ucsd_range_t code;
    uint64_t address;
} ucsd_fde_t;

/** Find the FDE that covers @a ip. Tables are read from memory, so a deleted file has them too. */
bool ucsd_fde_find(ucsd_module_t *module, uint64_t ip, ucsd_fde_t *fde);

/** Append a ucsd_fde_t for each FDE of the module, in no particular order. */
void ucsd_fde_list(const ucsd_module_t *module, ucsd_vector_t *fdes);

#endif
