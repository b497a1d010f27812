#include "unwind/cfi_rules.h"

#include "unwind/cfi_expression.h"
#include "unwind/eh_frame.h"

/* Compilers remember one row at a time, around an epilogue. */
#define REMEMBERED_MAX 4

#define NO_CFA UCSD_REG_COUNT

/* Beside ucsd_reg_rule_kind_t: the CFI has a rule, but a recipe cannot hold it. */
#define RULE_INVOLVED UINT16_MAX

/* The DW_CFA_* instructions. The last three have an operand in their low six bits. */
enum {
    CFA_NOP,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_NEGATE_RA_STATE,
    CFA_GNU_ARGS_SIZE,
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0
};

#define LOW_OPERAND 0x3f

typedef struct {
    ucsd_cfi_value_t cfa;        /* assembly returns to this offset after an expression */
    ucsd_cfi_value_t expression; /* for the CFA, instead */
    bool has_expression;
    ucsd_reg_rule_t rules[UCSD_REG_COUNT];
    bool is_outermost;
} row_t;

typedef struct {
    ucsd_byte_reader_t reader;
    ucsd_cfi_program_t program;
    uint64_t ip;       /* the address that is asked for */
    uint64_t location; /* the address that `row` is for */
    row_t row;
    row_t initial;
    row_t remembered[REMEMBERED_MAX];
    size_t remembered_count;
} machine_t;

static const ucsd_reg_rule_t lost = {.kind = UCSD_RULE_LOST};
static const ucsd_reg_rule_t involved = {.kind = RULE_INVOLVED};

static uint64_t take_number(machine_t *machine)
{
    return ucsd_take_uleb128(&machine->reader);
}

static uint64_t take_offset(machine_t *machine, bool is_signed)
{
    return machine->program.data_factor *
           (is_signed ? (uint64_t)ucsd_take_sleb128(&machine->reader) : take_number(machine));
}

static unsigned take_register(machine_t *machine)
{
    uint64_t reg = take_number(machine);

    return reg < UCSD_REG_IP ? (unsigned)reg : NO_CFA;
}

/* Vector registers have rules too, which a walk does not need. */
static void set_rule(machine_t *machine, uint64_t reg, ucsd_reg_rule_t rule)
{
    if (reg < UCSD_COUNT(machine->row.rules)) {
        machine->row.rules[reg] = rule;
    }
    if (reg == machine->program.return_column) {
        machine->row.is_outermost = false;
    }
}

static void restore_rule(machine_t *machine, uint64_t reg)
{
    if (reg < UCSD_COUNT(machine->row.rules)) {
        set_rule(machine, reg, machine->initial.rules[reg]);
    }
}

static ucsd_reg_rule_t saved_at(uint64_t offset)
{
    return (ucsd_reg_rule_t){.kind = UCSD_RULE_AT_CFA, .offset = (int32_t)offset};
}

/* For an instruction whose first operand is the register that it is about. */
static void change_rule(machine_t *machine, unsigned op)
{
    uint64_t reg = take_number(machine);
    ucsd_reg_rule_t rule = involved;
    ucsd_cfi_value_t place;

    switch (op) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        rule = saved_at(take_offset(machine, op == CFA_OFFSET_EXTENDED_SF));
        break;
    case CFA_UNDEFINED:
        rule = lost;
        break;
    case CFA_SAME_VALUE:
        rule.kind = UCSD_RULE_SAME;
        break;
    case CFA_REGISTER:
        place.reg = take_register(machine);
        rule = place.reg != NO_CFA ? (ucsd_reg_rule_t){UCSD_RULE_IN_REG, place.reg, 0} : involved;
        break;
    case CFA_EXPRESSION:
    case CFA_VAL_EXPRESSION:
        if (ucsd_cfi_read_expression(&machine->reader, machine->ip, &place) && !place.is_indirect &&
            op == CFA_EXPRESSION) {
            rule = (ucsd_reg_rule_t){UCSD_RULE_AT_REG, place.reg, (int32_t)place.offset};
        }
        break;
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        take_number(machine);
        break;
    default:
        break;
    }
    set_rule(machine, reg, rule);
    machine->row.is_outermost |= op == CFA_UNDEFINED && reg == machine->program.return_column;
}

static void change_cfa(machine_t *machine, unsigned op)
{
    row_t *row = &machine->row;

    if (op == CFA_DEF_CFA || op == CFA_DEF_CFA_SF || op == CFA_DEF_CFA_REGISTER) {
        row->cfa.reg = take_register(machine);
        row->has_expression = false;
    }
    if (op == CFA_DEF_CFA || op == CFA_DEF_CFA_OFFSET) {
        row->cfa.offset = take_number(machine);
    } else if (op == CFA_DEF_CFA_SF || op == CFA_DEF_CFA_OFFSET_SF) {
        row->cfa.offset = take_offset(machine, true);
    } else if (op == CFA_DEF_CFA_EXPRESSION) {
        row->has_expression = true;
        if (!ucsd_cfi_read_expression(&machine->reader, machine->ip, &row->expression)) {
            row->expression.reg = NO_CFA;
        }
    }
}

static void advance(machine_t *machine, uint64_t steps)
{
    machine->location += steps * machine->program.code_factor;
}

/* False for an instruction that is unknown, or out of place. */
static bool execute(machine_t *machine)
{
    unsigned byte = (unsigned)ucsd_take(&machine->reader, 1);
    unsigned op = byte > LOW_OPERAND ? byte & ~LOW_OPERAND : byte;

    switch (op) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* every return address is stripped, whether it is signed or not */
    case CFA_NEGATE_RA_STATE_WITH_PC:
        return true;
    case CFA_GNU_ARGS_SIZE:
        take_number(machine);
        return true;
    case CFA_ADVANCE_LOC:
        advance(machine, byte & LOW_OPERAND);
        return true;
    case CFA_ADVANCE_LOC1 ... CFA_ADVANCE_LOC4:
        advance(machine, ucsd_take(&machine->reader, UCSD_BIT(op - CFA_ADVANCE_LOC1)));
        return true;
    case CFA_OFFSET:
        set_rule(machine, byte & LOW_OPERAND, saved_at(take_offset(machine, false)));
        return true;
    case CFA_RESTORE:
        restore_rule(machine, byte & LOW_OPERAND);
        return true;
    case CFA_RESTORE_EXTENDED:
        restore_rule(machine, take_number(machine));
        return true;
    case CFA_OFFSET_EXTENDED:
    case CFA_UNDEFINED ... CFA_REGISTER:
    case CFA_EXPRESSION ... CFA_OFFSET_EXTENDED_SF:
    case CFA_VAL_OFFSET ... CFA_VAL_EXPRESSION:
        change_rule(machine, op);
        return true;
    case CFA_DEF_CFA ... CFA_DEF_CFA_EXPRESSION:
    case CFA_DEF_CFA_SF ... CFA_DEF_CFA_OFFSET_SF:
        change_cfa(machine, op);
        return true;
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count == REMEMBERED_MAX) {
            return false;
        }
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case CFA_RESTORE_STATE:
        if (machine->remembered_count == 0) {
            return false;
        }
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    default:
        return false;
    }
}

static bool run(machine_t *machine, ucsd_range_t instructions)
{
    ucsd_byte_reader_t *reader = &machine->reader;

    for (reader->at = instructions.start;
         reader->at < instructions.end && machine->location <= machine->ip;) {
        if (!execute(machine) || reader->has_failed) {
            return false;
        }
    }
    return true;
}

static ucsd_reg_rule_t find_return_address(const row_t *row, uint64_t column)
{
    if (column >= UCSD_REG_COUNT) {
        return involved;
    }
    if (row->rules[column].kind != UCSD_RULE_SAME) {
        return row->rules[column];
    }
    return column < UCSD_REG_IP ? (ucsd_reg_rule_t){UCSD_RULE_IN_REG, (uint16_t)column, 0} : lost;
}

static ucsd_cfi_extent_t make_recipe(const row_t *row, uint64_t return_column,
                                     ucsd_recipe_t *recipe)
{
    const ucsd_cfi_value_t *cfa = row->has_expression ? &row->expression : &row->cfa;
    ucsd_cfi_extent_t extent = UCSD_CFI_WHOLE;

    if (row->is_outermost) {
        *recipe = (ucsd_recipe_t){.kind = UCSD_RECIPE_OUTERMOST, .method = UCSD_METHOD_CFI};
        return extent;
    }

    /* longjmp gives the stack pointer a rule, and a recipe has it only as the CFA. */
    ucsd_reg_rule_t return_address = find_return_address(row, return_column);
    if (cfa->reg == NO_CFA || return_address.kind == RULE_INVOLVED ||
        row->rules[UCSD_REG_SP].kind != UCSD_RULE_SAME) {
        return UCSD_CFI_TOO_INVOLVED;
    }
    *recipe = (ucsd_recipe_t){.kind = UCSD_RECIPE_FRAME,
                              .method = UCSD_METHOD_CFI,
                              .cfa_reg = (uint8_t)cfa->reg,
                              .cfa_is_indirect = cfa->is_indirect,
                              .cfa_offset = (int32_t)cfa->offset,
                              .cfa_addend = (int32_t)cfa->addend,
                              .return_address = return_address};
    for (size_t i = 0; i < UCSD_SAVED_COUNT; i++) {
        recipe->saved[i] = row->rules[ucsd_saved_regs[i]];
        if (recipe->saved[i].kind == RULE_INVOLVED) {
            recipe->saved[i] = lost;
            extent = UCSD_CFI_PARTIAL;
        }
    }
    return extent;
}

ucsd_cfi_extent_t ucsd_cfi_rules_recipe(ucsd_module_t *module, uint64_t ip, ucsd_recipe_t *recipe)
{
    machine_t machine = {.ip = ip, .row.cfa.reg = NO_CFA};
    ucsd_fde_t fde;

    if (!ucsd_fde_find(module, ip, &fde)) {
        return UCSD_CFI_NONE;
    }

    ucsd_byte_reader_init(&machine.reader, module->space);
    machine.location = fde.code.start;
    if (!ucsd_fde_program(module, &fde, &machine.program) ||
        !run(&machine, machine.program.initial)) {
        return UCSD_CFI_TOO_INVOLVED;
    }
    machine.initial = machine.row;
    return run(&machine, machine.program.instructions)
               ? make_recipe(&machine.row, machine.program.return_column, recipe)
               : UCSD_CFI_TOO_INVOLVED;
}
