/* How to get from one address to its caller. CFI and instruction analysis both produce this. */
#ifndef UCSD_UNWIND_RECIPE_H
#define UCSD_UNWIND_RECIPE_H

#include "arch/arch.h"

typedef enum {
    UCSD_RULE_SAME,
    UCSD_RULE_LOST,
    UCSD_RULE_AT_CFA, /* in memory at the CFA + offset */
    UCSD_RULE_AT_REG, /* in memory at reg + offset */
    UCSD_RULE_IN_REG
} ucsd_reg_rule_kind_t;

/* No structure here has padding, so memcmp compares them. */
typedef struct {
    uint16_t kind;
    uint16_t reg;
    int32_t offset;
} ucsd_reg_rule_t;

typedef enum {
    UCSD_RECIPE_NONE,
    UCSD_RECIPE_FRAME,
    UCSD_RECIPE_OUTERMOST,
    UCSD_RECIPE_SIGNAL,
    UCSD_RECIPE_EXPRESSION /* libunwind runs the CFI each time; the fields serve if it fails */
} ucsd_recipe_kind_t;

/**
 * The CFA is the caller's stack pointer. It is cfa_reg + cfa_offset or, if cfa_is_indirect,
 * the word at that address + cfa_addend.
 */
struct ucsd_recipe {
    uint8_t kind;
    uint8_t method;  /* ucsd_method_t */
    uint8_t cfa_reg; /* UCSD_REG_COUNT for an expression of which no field says anything */
    bool cfa_is_indirect;
    int32_t cfa_offset;
    int32_t cfa_addend;
    ucsd_reg_rule_t return_address;
    ucsd_reg_rule_t saved[UCSD_SAVED_COUNT]; /* in the order of ucsd_saved_regs */
};

static inline bool ucsd_recipe_has_rules(const ucsd_recipe_t *recipe)
{
    return recipe->kind == UCSD_RECIPE_FRAME ||
           (recipe->kind == UCSD_RECIPE_EXPRESSION && recipe->cfa_reg < UCSD_REG_COUNT);
}

/** A recipe that holds from start to the next span's start. */
typedef struct {
    uint64_t start;
    ucsd_recipe_t recipe;
    int32_t depth; /* from the stack pointer up to the CFA, or 0 if that is not constant */
} ucsd_span_t;

#endif
