#include "unwind/walk.h"

#include "unwind/cfi.h"
#include "unwind/guess.h"

/* Every other step raises the stack pointer over readable memory, so this bounds the walk. */
#define STACK_SWITCHES_MAX 32

static void enter_interrupted(ucsd_walk_t *walk)
{
    const ucsd_space_ops_t *ops = walk->space->ops;

    walk->method = UCSD_METHOD_CONTEXT;
    walk->location = 0;
    walk->direct_stack =
        ops->direct_stack != NULL ? ops->direct_stack(ucsd_walk_sp(walk)) : (ucsd_range_t){0, 0};
    walk->arrival = ucsd_range_holds(walk->direct_stack, ucsd_walk_sp(walk))
                        ? UCSD_ARRIVAL_OWN_RETURN
                        : UCSD_ARRIVAL_RETURN;
    ucsd_site_find(walk->space, ucsd_walk_ip(walk), UCSD_ARRIVAL_INTERRUPT, NULL, &walk->site);
}

void ucsd_walk_init(ucsd_walk_t *walk, ucsd_space_t *space, const ucsd_regs_t *regs)
{
    walk->space = space;
    walk->regs = *regs;
    walk->stack_switches = 0;
    enter_interrupted(walk);
}

static inline bool read_word(const ucsd_walk_t *walk, uint64_t address, uint64_t *word_p)
{
    if (address >= walk->direct_stack.start && address < walk->direct_stack.end &&
        address % UCSD_WORD == 0) {
        *word_p = *(const uint64_t *)address;
        return true;
    }
    return ucsd_space_get(walk->space, address, word_p, sizeof(*word_p));
}

bool ucsd_walk_read(const ucsd_walk_t *walk, uint64_t address, uint64_t *word_p)
{
    return read_word(walk, address, word_p);
}

bool ucsd_walk_arrive(ucsd_walk_t *caller)
{
    caller->regs.value[UCSD_REG_IP] = ucsd_arch_strip_pointer(ucsd_walk_ip(caller));
    ucsd_site_find(caller->space, ucsd_walk_ip(caller), caller->arrival, caller->site.module,
                   &caller->site);
    return caller->site.kind == UCSD_SITE_AFTER_CALL || caller->site.kind == UCSD_SITE_PLANTED;
}

static inline uint64_t rule_address(const ucsd_walk_t *walk, ucsd_reg_rule_t rule, uint64_t cfa)
{
    return (rule.kind == UCSD_RULE_AT_CFA ? cfa : walk->regs.value[rule.reg]) + rule.offset;
}

static inline bool restore(const ucsd_walk_t *walk, ucsd_reg_rule_t rule, unsigned reg,
                           uint64_t cfa, uint64_t *value_p)
{
    if (rule.kind == UCSD_RULE_SAME || rule.kind == UCSD_RULE_IN_REG) {
        unsigned source = rule.kind == UCSD_RULE_SAME ? reg : rule.reg;
        *value_p = walk->regs.value[source];
        return ucsd_walk_knows(walk, source);
    }
    return (rule.kind == UCSD_RULE_AT_CFA ||
            (rule.kind == UCSD_RULE_AT_REG && ucsd_walk_knows(walk, rule.reg))) &&
           read_word(walk, rule_address(walk, rule, cfa), value_p);
}

static ucsd_follow_t apply_rules(const ucsd_walk_t *walk, ucsd_walk_t *caller)
{
    const ucsd_recipe_t *recipe = &walk->site.recipe;
    ucsd_reg_rule_t rule = recipe->return_address;
    uint64_t *values = caller->regs.value;

    if (!ucsd_walk_knows(walk, recipe->cfa_reg)) {
        return UCSD_FOLLOW_NO_RECIPE;
    }

    uint64_t cfa = walk->regs.value[recipe->cfa_reg] + recipe->cfa_offset;
    if (recipe->cfa_is_indirect) {
        if (!read_word(walk, cfa, &cfa)) {
            return UCSD_FOLLOW_UNREADABLE;
        }
        cfa += recipe->cfa_addend;
    }
    if (!restore(walk, rule, UCSD_REG_RETURN, cfa, &values[UCSD_REG_IP])) {
        return UCSD_FOLLOW_UNREADABLE;
    }

    uint64_t known = UCSD_BIT(UCSD_REG_IP) | UCSD_BIT(UCSD_REG_SP);
    for (size_t i = 0; i < UCSD_SAVED_COUNT; i++) {
        unsigned reg = ucsd_saved_regs[i];
        known |= (uint64_t)restore(walk, recipe->saved[i], reg, cfa, &values[reg]) << reg;
    }
    values[UCSD_REG_SP] = cfa;
    caller->regs.known = known;
    caller->location = rule.kind == UCSD_RULE_IN_REG ? 0 : rule_address(walk, rule, cfa);
    return UCSD_FOLLOW_OK;
}

/* A caller's frame lies above its callee's, unless the tables describe a switch of stacks. */
static bool makes_progress(const ucsd_walk_t *walk, ucsd_walk_t *caller)
{
    const ucsd_recipe_t *recipe = &walk->site.recipe;

    if (ucsd_arch_is_plain_return(ucsd_walk_sp(walk), ucsd_walk_sp(caller), caller->location)) {
        return true;
    }

    bool is_ordinary = recipe->kind == UCSD_RECIPE_FRAME && !recipe->cfa_is_indirect &&
                       recipe->cfa_reg == UCSD_REG_FP;
    return !is_ordinary && ++caller->stack_switches <= STACK_SWITCHES_MAX;
}

static ucsd_follow_t cross_signal_frame(const ucsd_walk_t *walk, ucsd_walk_t *caller)
{
    uint64_t context = ucsd_arch_signal_context(ucsd_walk_sp(walk));

    if (++caller->stack_switches > STACK_SWITCHES_MAX ||
        !ucsd_arch_regs_read_context(walk->space, context, &caller->regs)) {
        return UCSD_FOLLOW_UNREADABLE;
    }
    enter_interrupted(caller);
    return UCSD_FOLLOW_OK;
}

/* Member by member, as in move_to(): copying a whole walk took more than half of a warm step. */
static inline void inherit(ucsd_walk_t *caller, const ucsd_walk_t *walk)
{
    caller->space = walk->space;
    caller->direct_stack = walk->direct_stack;
    caller->stack_switches = walk->stack_switches;
    caller->arrival = walk->arrival;
    caller->site.module = walk->site.module;
}

static inline void move_to(ucsd_walk_t *walk, const ucsd_walk_t *caller)
{
    inherit(walk, caller);
    walk->regs = caller->regs;
    walk->site = caller->site;
    walk->location = caller->location;
    walk->method = caller->method;
}

ucsd_follow_t ucsd_walk_follow(const ucsd_walk_t *walk, ucsd_walk_t *caller)
{
    ucsd_follow_t result = UCSD_FOLLOW_OK;

    inherit(caller, walk);
    switch (walk->site.recipe.kind) {
    case UCSD_RECIPE_EXPRESSION:
        caller->regs = walk->regs;
        if (ucsd_cfi_step(walk->site.module, ucsd_walk_position(walk), &caller->regs,
                          &caller->location)) {
            break;
        }
        __attribute__((fallthrough));
    case UCSD_RECIPE_FRAME:
        result = apply_rules(walk, caller);
        break;
    case UCSD_RECIPE_SIGNAL:
        return cross_signal_frame(walk, caller);
    case UCSD_RECIPE_OUTERMOST:
        return UCSD_FOLLOW_END;
    default:
        return UCSD_FOLLOW_NO_RECIPE;
    }

    if (result != UCSD_FOLLOW_OK) {
        return result;
    }
    if (!makes_progress(walk, caller)) {
        return UCSD_FOLLOW_UNREADABLE;
    }
    caller->method = walk->site.recipe.method;
    return ucsd_walk_arrive(caller) ? UCSD_FOLLOW_OK : UCSD_FOLLOW_BAD_RETURN;
}

ucsd_step_t ucsd_walk_step(ucsd_walk_t *walk)
{
    ucsd_walk_t caller;
    uint64_t word;

    ucsd_follow_t result = ucsd_walk_follow(walk, &caller);
    if (result == UCSD_FOLLOW_END) {
        return UCSD_STEP_END;
    }
    if (result == UCSD_FOLLOW_OK || ucsd_guess_caller(walk, result, &caller)) {
        move_to(walk, &caller);
        return walk->method == UCSD_METHOD_SCAN ? UCSD_STEP_SCANNED : UCSD_STEP_OK;
    }
    return read_word(walk, ucsd_walk_sp(walk), &word) ? UCSD_STEP_DOUBTFUL_END : UCSD_STEP_ERROR;
}
