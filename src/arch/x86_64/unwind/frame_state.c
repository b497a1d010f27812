#include "arch/x86_64/unwind/frame_state.h"

#include <string.h>

#define SP UCSD_REG_SP
#define FP UCSD_REG_FP

static const ucsd_value_t unknown = {UCSD_VALUE_UNKNOWN, 0};

static bool equal(ucsd_value_t a, ucsd_value_t b)
{
    return a.kind == b.kind && a.number == b.number;
}

static bool is_on_stack(ucsd_value_t value)
{
    return value.kind == UCSD_VALUE_CFA || value.kind == UCSD_VALUE_REBASED;
}

static ucsd_value_t original(unsigned reg)
{
    return (ucsd_value_t){UCSD_VALUE_ORIGINAL, (int32_t)reg};
}

static ucsd_value_t plus(ucsd_value_t value, int64_t addend)
{
    bool is_number = is_on_stack(value) || value.kind == UCSD_VALUE_CONSTANT;

    return is_number && !__builtin_add_overflow(value.number, addend, &value.number) ? value
                                                                                     : unknown;
}

static int slot_holding(const ucsd_frame_state_t *state, ucsd_value_t content)
{
    for (int i = 0; i < UCSD_SLOTS_MAX; i++) {
        if (equal(state->slots[i].content, content)) {
            return i;
        }
    }
    return -1;
}

static ucsd_value_t load(const ucsd_frame_state_t *state, ucsd_value_t address)
{
    for (int i = 0; i < UCSD_SLOTS_MAX && is_on_stack(address); i++) {
        if (equal(state->slots[i].address, address)) {
            return state->slots[i].content;
        }
    }
    return unknown;
}

static void free_slot(ucsd_frame_state_t *state, int slot)
{
    state->slots[slot].address = state->slots[slot].content = unknown;
}

static void store(ucsd_frame_state_t *state, ucsd_value_t address, ucsd_value_t content)
{
    if (!is_on_stack(address)) {
        return;
    }
    for (int i = 0; i < UCSD_SLOTS_MAX; i++) {
        if (equal(state->slots[i].address, address)) {
            free_slot(state, i);
        }
    }

    /* Only a first copy is a save; later ones are arguments, which a callee may change. */
    bool is_a_save = content.kind == UCSD_VALUE_ORIGINAL ||
                     (content.kind == UCSD_VALUE_CFA && address.kind == UCSD_VALUE_REBASED);
    int slot = slot_holding(state, unknown);
    if (is_a_save && slot >= 0 && slot_holding(state, content) < 0) {
        state->slots[slot].address = address;
        state->slots[slot].content = content;
    }
}

static bool uses_rebased(const ucsd_frame_state_t *state)
{
    for (int i = 0; i < UCSD_SLOTS_MAX; i++) {
        if (state->slots[i].address.kind == UCSD_VALUE_REBASED) {
            return true;
        }
    }
    return false;
}

static void rebase(ucsd_frame_state_t *state)
{
    if (uses_rebased(state)) {
        state->regs[SP] = unknown;
        return;
    }
    for (unsigned reg = 0; reg < UCSD_COUNT(state->regs); reg++) {
        if (state->regs[reg].kind == UCSD_VALUE_REBASED) {
            state->regs[reg] = unknown;
        }
    }
    state->regs[SP] = (ucsd_value_t){UCSD_VALUE_REBASED, 0};
}

static void set_register(ucsd_frame_state_t *state, unsigned reg, ucsd_value_t value)
{
    ucsd_value_t old = state->regs[reg];

    if (reg == SP && !is_on_stack(value)) {
        rebase(state);
        return;
    }
    state->regs[reg] = value;
    if (reg != SP || (old.kind == value.kind && old.number >= value.number)) {
        return;
    }

    /* The stack shrank, and what lay in the part given up is gone. */
    for (int i = 0; i < UCSD_SLOTS_MAX; i++) {
        ucsd_value_t address = state->slots[i].address;
        if (address.kind == value.kind ? address.number < value.number
                                       : address.kind == UCSD_VALUE_REBASED) {
            free_slot(state, i);
        }
    }
}

static ucsd_value_t address_of(const ucsd_frame_state_t *state, ucsd_operand_t operand)
{
    if (operand.kind == UCSD_OPERAND_INDEXED) {
        return (ucsd_value_t){UCSD_VALUE_INDEXED, 0};
    }
    return operand.kind == UCSD_OPERAND_MEMORY && operand.reg != UCSD_NO_REG
               ? plus(state->regs[operand.reg], operand.number)
               : unknown;
}

static ucsd_value_t value_of(const ucsd_frame_state_t *state, ucsd_operand_t operand)
{
    switch (operand.kind) {
    case UCSD_OPERAND_REGISTER:
        return state->regs[operand.reg];
    case UCSD_OPERAND_IMMEDIATE:
        return plus((ucsd_value_t){UCSD_VALUE_CONSTANT, 0}, operand.number);
    case UCSD_OPERAND_MEMORY:
        return load(state, address_of(state, operand));
    default:
        return address_of(state, operand);
    }
}

static void assign(ucsd_frame_state_t *state, ucsd_operand_t operand, ucsd_value_t value)
{
    if (operand.kind == UCSD_OPERAND_REGISTER) {
        set_register(state, operand.reg, value);
    } else if (operand.kind == UCSD_OPERAND_SUBREGISTER) {
        set_register(state, operand.reg, value.kind == UCSD_VALUE_CONSTANT ? value : unknown);
    } else {
        store(state, address_of(state, operand), value);
    }
}

static void push(ucsd_frame_state_t *state, ucsd_value_t value)
{
    state->regs[SP] = plus(state->regs[SP], -UCSD_WORD);
    store(state, state->regs[SP], value);
}

static void pop(ucsd_frame_state_t *state, ucsd_operand_t operand)
{
    ucsd_value_t value = load(state, state->regs[SP]);

    if (is_on_stack(state->regs[SP])) {
        set_register(state, SP, plus(state->regs[SP], UCSD_WORD));
    }
    assign(state, operand, value);
}

static void add(ucsd_frame_state_t *state, const ucsd_instruction_t *instruction, int64_t sign)
{
    ucsd_value_t addend = value_of(state, instruction->second);
    ucsd_value_t sum = {UCSD_VALUE_INDEXED, 0};

    if (addend.kind == UCSD_VALUE_CONSTANT) {
        sum = plus(value_of(state, instruction->first), sign * addend.number);
    }
    assign(state, instruction->first, sum);
}

static void forget(ucsd_frame_state_t *state, uint32_t regs)
{
    for (unsigned reg = 0; reg < UCSD_COUNT(state->regs); reg++) {
        if ((regs & 1U << reg) != 0) {
            set_register(state, reg, unknown);
        }
    }
}

static uint32_t scratch_registers(void)
{
    uint32_t regs = ~(1U << SP);

    for (size_t i = 0; i < UCSD_SAVED_COUNT; i++) {
        regs &= ~(1U << ucsd_saved_regs[i]);
    }
    return regs;
}

static int32_t register_compared_with_sp(const ucsd_instruction_t *instruction)
{
    bool sp_is_first = ucsd_is_register(instruction->first, SP);
    ucsd_operand_t other = sp_is_first ? instruction->second : instruction->first;

    return (sp_is_first || ucsd_is_register(instruction->second, SP)) &&
                   other.kind == UCSD_OPERAND_REGISTER
               ? other.reg
               : UCSD_NO_REG;
}

void ucsd_frame_state_at_entry(ucsd_frame_state_t *state)
{
    *state = (ucsd_frame_state_t){.compared_with_sp = UCSD_NO_REG};
    for (size_t i = 0; i < UCSD_SAVED_COUNT; i++) {
        state->regs[ucsd_saved_regs[i]] = original(ucsd_saved_regs[i]);
    }
    state->regs[SP] = (ucsd_value_t){UCSD_VALUE_CFA, 0};
    push(state, original(UCSD_REG_IP));
}

void ucsd_frame_state_execute(ucsd_frame_state_t *state, const ucsd_instruction_t *instruction)
{
    static const ucsd_operand_t frame_pointer = {UCSD_OPERAND_REGISTER, FP, 0};
    int32_t compared = state->compared_with_sp;
    ucsd_value_t held;

    state->compared_with_sp = UCSD_NO_REG;
    switch (instruction->op) {
    case UCSD_OP_PUSH:
        push(state, value_of(state, instruction->first));
        break;
    case UCSD_OP_POP:
        pop(state, instruction->first);
        break;
    case UCSD_OP_MOVE:
        assign(state, instruction->first, value_of(state, instruction->second));
        break;
    case UCSD_OP_EXCHANGE:
        held = value_of(state, instruction->first);
        assign(state, instruction->first, value_of(state, instruction->second));
        assign(state, instruction->second, held);
        break;
    case UCSD_OP_LOAD_ADDRESS:
        assign(state, instruction->first, address_of(state, instruction->second));
        break;
    case UCSD_OP_ADD:
        add(state, instruction, 1);
        break;
    case UCSD_OP_SUBTRACT:
        add(state, instruction, -1);
        break;
    case UCSD_OP_ENTER:
        push(state, state->regs[FP]);
        state->regs[FP] = state->regs[SP];
        state->regs[SP] = plus(state->regs[SP], -instruction->first.number);
        break;
    case UCSD_OP_LEAVE:
        set_register(state, SP, state->regs[FP]);
        pop(state, frame_pointer);
        break;
    case UCSD_OP_CALL:
        forget(state, scratch_registers());
        break;
    case UCSD_OP_COMPARE:
        state->compared_with_sp = register_compared_with_sp(instruction);
        break;
    case UCSD_OP_BRANCH_IF_UNEQUAL:
        /* This ends a loop that touches each page of a large frame (-fstack-clash-protection). */
        if (compared != UCSD_NO_REG && is_on_stack(state->regs[compared])) {
            state->regs[SP] = state->regs[compared];
        }
        break;
    case UCSD_OP_RETURN:
        break;
    default:
        forget(state, instruction->written);
    }
}

/* Paths may arrive with different stack pointers only if another register locates the frame. */
static bool share_an_anchor(const ucsd_frame_state_t *a, const ucsd_frame_state_t *b)
{
    for (unsigned reg = 0; reg < UCSD_COUNT(a->regs); reg++) {
        if (is_on_stack(a->regs[reg]) && equal(a->regs[reg], b->regs[reg])) {
            return true;
        }
    }
    return false;
}

bool ucsd_frame_state_merge(ucsd_frame_state_t *state, const ucsd_frame_state_t *other)
{
    bool changed = false;

    if (!share_an_anchor(state, other)) {
        return false;
    }
    for (unsigned reg = 0; reg < UCSD_COUNT(state->regs); reg++) {
        if (!equal(state->regs[reg], other->regs[reg]) && !equal(state->regs[reg], unknown)) {
            state->regs[reg] = unknown;
            changed = true;
        }
    }
    for (int i = 0; i < UCSD_SLOTS_MAX; i++) {
        if (!equal(state->slots[i].content, load(other, state->slots[i].address))) {
            free_slot(state, i);
            changed = true;
        }
    }
    return changed;
}

bool ucsd_frame_state_depth(const ucsd_frame_state_t *state, int64_t *depth_p)
{
    *depth_p = -(int64_t)state->regs[SP].number;
    return state->regs[SP].kind == UCSD_VALUE_CFA;
}

/* A register of this kind, preferring those that survive calls. */
static int find_register(const ucsd_frame_state_t *state, ucsd_value_kind_t kind)
{
    for (size_t i = 0; i < UCSD_SAVED_COUNT; i++) {
        if (state->regs[ucsd_saved_regs[i]].kind == (int32_t)kind) {
            return ucsd_saved_regs[i];
        }
    }
    if (state->regs[SP].kind == (int32_t)kind) {
        return SP;
    }
    for (int reg = 0; reg < (int)UCSD_COUNT(state->regs); reg++) {
        if (state->regs[reg].kind == (int32_t)kind) {
            return reg;
        }
    }
    return -1;
}

static ucsd_reg_rule_t rule_for_address(const ucsd_frame_state_t *state, ucsd_value_t address)
{
    if (address.kind == UCSD_VALUE_CFA) {
        return (ucsd_reg_rule_t){UCSD_RULE_AT_CFA, 0, address.number};
    }

    int base = find_register(state, UCSD_VALUE_REBASED);
    return base < 0 ? (ucsd_reg_rule_t){.kind = UCSD_RULE_LOST}
                    : (ucsd_reg_rule_t){UCSD_RULE_AT_REG, (uint16_t)base,
                                        plus(address, -(int64_t)state->regs[base].number).number};
}

static ucsd_reg_rule_t rule_for(const ucsd_frame_state_t *state, unsigned reg)
{
    int slot = slot_holding(state, original(reg));
    ucsd_reg_rule_t rule = {.kind = UCSD_RULE_LOST};

    if (slot >= 0) {
        rule = rule_for_address(state, state->slots[slot].address);
    }
    if (rule.kind == UCSD_RULE_LOST && reg != UCSD_REG_IP &&
        equal(state->regs[reg], original(reg))) {
        rule.kind = UCSD_RULE_SAME;
    }
    for (unsigned holder = 0; holder < UCSD_REG_IP && rule.kind == UCSD_RULE_LOST; holder++) {
        if (equal(state->regs[holder], original(reg))) {
            rule = (ucsd_reg_rule_t){UCSD_RULE_IN_REG, (uint16_t)holder, 0};
        }
    }
    return rule;
}

static bool locate_cfa(const ucsd_frame_state_t *state, ucsd_recipe_t *recipe)
{
    const ucsd_value_t standard = {UCSD_VALUE_CFA, -2 * UCSD_WORD};
    bool is_standard =
        equal(state->regs[FP], standard) && equal(load(state, standard), original(FP));
    int base = is_standard                              ? FP
               : state->regs[SP].kind == UCSD_VALUE_CFA ? SP
                                                        : find_register(state, UCSD_VALUE_CFA);

    /* In a realigned frame the old stack pointer is kept on the new stack. */
    for (int i = 0; i < UCSD_SLOTS_MAX && base != SP && !is_standard; i++) {
        ucsd_reg_rule_t place = rule_for_address(state, state->slots[i].address);

        if (state->slots[i].content.kind == UCSD_VALUE_CFA && place.kind == UCSD_RULE_AT_REG &&
            (base < 0 || (scratch_registers() & 1U << base) != 0)) {
            recipe->cfa_is_indirect = true;
            recipe->cfa_reg = (uint8_t)place.reg;
            recipe->cfa_offset = place.offset;
            recipe->cfa_addend = (int32_t) - (int64_t)state->slots[i].content.number;
            return true;
        }
    }
    if (base >= 0) {
        recipe->cfa_reg = (uint8_t)base;
        recipe->cfa_offset = (int32_t) - (int64_t)state->regs[base].number;
    }
    return base >= 0;
}

void ucsd_frame_state_recipe(const ucsd_frame_state_t *state, ucsd_recipe_t *recipe)
{
    *recipe = (ucsd_recipe_t){.method = UCSD_METHOD_ANALYSIS,
                              .return_address = rule_for(state, UCSD_REG_IP)};
    if (locate_cfa(state, recipe) && recipe->return_address.kind != UCSD_RULE_LOST) {
        recipe->kind = UCSD_RECIPE_FRAME;
    }
    for (size_t i = 0; i < UCSD_SAVED_COUNT; i++) {
        recipe->saved[i] = rule_for(state, ucsd_saved_regs[i]);
    }
}
