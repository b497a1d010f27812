#include "model/json_registers.h"

static json_t *registers_to_json(const ucsd_regs_t *regs)
{
    if (regs->known == 0) {
        return json_null();
    }

    json_t *object = json_object();
    for (unsigned reg = 0; reg < UCSD_REG_COUNT; reg++) {
        if ((regs->known & UCSD_BIT(reg)) != 0) {
            json_object_set_new(object, ucsd_arch_register_name(reg),
                                ucsd_json_hex(regs->value[reg]));
        }
    }
    return object;
}

static void registers_from_json(const json_t *object, ucsd_regs_t *regs)
{
    for (unsigned reg = 0; reg < UCSD_REG_COUNT; reg++) {
        if (ucsd_json_get_text(object, ucsd_arch_register_name(reg)) != NULL) {
            regs->value[reg] = ucsd_json_get_hex(object, ucsd_arch_register_name(reg));
            regs->known |= UCSD_BIT(reg);
        }
    }
}

void ucsd_registers_to_json(const ucsd_record_t *record, json_t *object)
{
    json_object_set_new(object, "registers",
                        registers_to_json(&ucsd_record_thread(record, 0)->regs));
}

void ucsd_registers_from_json(const json_t *object, ucsd_record_t *record)
{
    registers_from_json(json_object_get(object, "registers"), &ucsd_record_thread(record, 0)->regs);
}
