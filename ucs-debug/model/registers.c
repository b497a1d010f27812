#include "model/registers.h"

#define REGISTERS_PER_LINE 4

void ucsd_registers_add(ucsd_list_t *registers, ucsd_arena_t *arena, const char *name,
                        uint64_t value)
{
    ucsd_named_register_t *reg = UCSD_NEW(arena, ucsd_named_register_t);

    *reg = (ucsd_named_register_t){ucsd_strf(arena, "%s", name), value};
    ucsd_list_add(registers, arena, reg);
}

ucsd_list_t ucsd_record_registers(const ucsd_record_t *record, ucsd_arena_t *arena)
{
    const ucsd_regs_t *regs = &ucsd_record_thread(record, 0)->regs;
    ucsd_list_t registers = {0};

    for (unsigned reg = 0; reg < UCSD_REG_COUNT; reg++) {
        if (ucsd_regs_knows(regs, reg)) {
            ucsd_registers_add(&registers, arena, ucsd_arch_register_name(reg), regs->value[reg]);
        }
    }
    return registers.count > 0 ? registers : record->saved_registers;
}

ucsd_list_t ucsd_record_register_lines(const ucsd_record_t *record, ucsd_arena_t *arena)
{
    ucsd_list_t registers = ucsd_record_registers(record, arena);
    ucsd_list_t lines = {0};
    const char *line = "";

    UCSD_FOR_EACH (const ucsd_named_register_t, reg, &registers) {
        line = ucsd_strf(arena, "%s  %3s 0x%016lx", line, reg->name, reg->value);
        if ((reg_index + 1) % REGISTERS_PER_LINE == 0 || reg_index + 1 == registers.count) {
            ucsd_list_add(&lines, arena, line);
            line = "";
        }
    }
    return lines;
}
