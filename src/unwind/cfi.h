/* Call frame information that no recipe can hold, run by libunwind through its remote API. */
#ifndef UCSD_UNWIND_CFI_H
#define UCSD_UNWIND_CFI_H

#include "base/sys.h"
#include "unwind/libraries.h"
#include "unwind/module.h"
#include "unwind/recipe.h"

/** Run the CFI at @a ip for a UCSD_RECIPE_EXPRESSION. */
bool ucsd_cfi_step(ucsd_module_t *module, uint64_t ip, ucsd_regs_t *regs, uint64_t *location_p);

/** A find_proc_info accessor's work. Its access_mem must try ucsd_cfi_table_word() first. */
int ucsd_cfi_proc_info(ucsd_module_t *module, unw_addr_space_t unw_space, uint64_t ip,
                       unw_proc_info_t *info, int need_unwind_info, void *arg);
bool ucsd_cfi_table_word(uint64_t address, unw_word_t *word_p);

/** Accessors that have nothing to do, for every table of them. */
void ucsd_cfi_put_unwind_info(unw_addr_space_t unw_space, unw_proc_info_t *info, void *arg);
int ucsd_cfi_no_dynamic_info(unw_addr_space_t unw_space, unw_word_t *list_p, void *arg);

extern unw_accessors_t ucsd_cfi_accessors;

#endif
