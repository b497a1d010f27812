/*
 * Call frame information is not left to libunwind here. Before version 1.7, that rejects every
 * function that signs its return address or has SVE vectors in its frame, and then passes off the
 * link register as the result.
 */
#include "base/sys.h"
#include "unwind/cfi_rules.h"

#include <sys/prctl.h>

/* The length of a vector in words, which DWARF counts as a register. */
#define VECTOR_GRANULES 46

/* The length is this thread's. Another process has the same unless it has asked for a different. */
uint64_t ucsd_arch_constant_register(uint64_t reg)
{
    long length = reg == VECTOR_GRANULES ? syscall(SYS_prctl, PR_SVE_GET_VL, 0L, 0L, 0L, 0L) : 0;

    return length > 0 ? (length & PR_SVE_VL_LEN_MASK) / UCSD_WORD : 0;
}

/*
 * The PLT pushes two words before it enters the lazy binder. The tables of glibc 2.36 leave them
 * out of that frame, so that its return address lies above its CFA.
 */
static void count_words_of_plt(ucsd_recipe_t *recipe)
{
    const int32_t pushed = 2 * UCSD_WORD;

    if (recipe->cfa_is_indirect || recipe->return_address.kind != UCSD_RULE_AT_CFA ||
        recipe->return_address.offset != UCSD_WORD) {
        return;
    }
    recipe->cfa_offset += pushed;
    recipe->return_address.offset -= pushed;
    for (size_t i = 0; i < UCSD_SAVED_COUNT; i++) {
        recipe->saved[i].offset -= recipe->saved[i].kind == UCSD_RULE_AT_CFA ? pushed : 0;
    }
}

bool ucsd_arch_cfi_recipe(ucsd_module_t *module, uint64_t ip, ucsd_recipe_t *recipe)
{
    if (ucsd_cfi_rules_recipe(module, ip, recipe) < UCSD_CFI_PARTIAL) {
        return false;
    }
    count_words_of_plt(recipe);
    return true;
}
