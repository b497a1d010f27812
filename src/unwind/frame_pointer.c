#include "unwind/frame_pointer.h"

#include "unwind/eh_frame.h"
#include "unwind/functions.h"
#include "unwind/walk.h"

/* An FDE gives the bounds without the module's table of functions, which is slow to build. */
static bool find_bounds(ucsd_module_t *module, uint64_t ip, ucsd_range_t *code)
{
    ucsd_fde_t fde;

    if (ucsd_fde_find(module, ip, &fde)) {
        *code = fde.code;
        return true;
    }

    const ucsd_function_t *function = ucsd_function_at(module, ip);
    if (function != NULL) {
        *code = function->code;
    }
    return function != NULL;
}

/* The frame's size gives its CFA, and its recipe how far below that the frame pointer is. */
static bool compute_frame_pointer(const ucsd_walk_t *walk, uint64_t *value_p)
{
    const ucsd_recipe_t *recipe = &walk->site.recipe;
    uint64_t ip = ucsd_walk_position(walk);
    UCSD_SCOPED_VECTOR(spans, ucsd_span_t);
    ucsd_range_t code;
    bool has_tail_calls;

    if (recipe->cfa_is_indirect || !ucsd_arch_has_decoder() ||
        !find_bounds(walk->site.module, ip, &code) ||
        !ucsd_arch_analyze(walk->space, &code, 1, &spans, &has_tail_calls)) {
        return false;
    }

    /* The recipes differ in a cold fragment, which was analyzed without its parent. */
    const ucsd_span_t *span = ucsd_vector_search(&spans, ip);
    if (span == NULL || span->depth == 0 || span->recipe.cfa_reg != recipe->cfa_reg ||
        span->recipe.cfa_offset != recipe->cfa_offset) {
        return false;
    }
    *value_p = ucsd_walk_sp(walk) + span->depth - recipe->cfa_offset;
    return true;
}

void ucsd_recover_frame_pointer(ucsd_space_t *space, ucsd_regs_t *regs)
{
    ucsd_walk_t walk;
    ucsd_walk_t caller;
    uint64_t value;

    /* It keeps its value up to the first frame that uses it. One that saves it makes it known. */
    ucsd_walk_init(&walk, space, regs);
    while (ucsd_recipe_has_rules(&walk.site.recipe) && walk.site.recipe.cfa_reg != UCSD_REG_FP) {
        if (walk.site.recipe.saved[0].kind != UCSD_RULE_SAME ||
            ucsd_walk_follow(&walk, &caller) != UCSD_FOLLOW_OK) {
            return;
        }
        walk = caller;
    }

    if (ucsd_recipe_has_rules(&walk.site.recipe) && compute_frame_pointer(&walk, &value)) {
        ucsd_regs_set(&walk.regs, UCSD_REG_FP, value);
        if (ucsd_walk_follow(&walk, &caller) == UCSD_FOLLOW_OK) {
            ucsd_regs_set(regs, UCSD_REG_FP, value);
        }
    }
}
