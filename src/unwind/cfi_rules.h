/* Call frame information as a recipe, which can be cached. That holds nearly all that occurs. */
#ifndef UCSD_UNWIND_CFI_RULES_H
#define UCSD_UNWIND_CFI_RULES_H

#include "unwind/module.h"
#include "unwind/recipe.h"

typedef enum {
    UCSD_CFI_NONE,         /* no FDE covers the address */
    UCSD_CFI_TOO_INVOLVED, /* there is no recipe either */
    UCSD_CFI_PARTIAL,      /* it leads to the caller, but loses a register that the CFI keeps */
    UCSD_CFI_WHOLE
} ucsd_cfi_extent_t;

ucsd_cfi_extent_t ucsd_cfi_rules_recipe(ucsd_module_t *module, uint64_t ip, ucsd_recipe_t *recipe);

#endif
