#include "model/json_registers.h"

#include "model/registers.h"

#define NAME_LENGTH_MAX 15
#define REGISTERS_MAX   128

void ucsd_registers_to_json(const ucsd_record_t *record, json_t *object)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_list_t registers = ucsd_record_registers(record, &arena);
    json_t *values = registers.count > 0 ? json_object() : json_null();

    UCSD_FOR_EACH (const ucsd_named_register_t, reg, &registers) {
        json_object_set_new(values, reg->name, ucsd_json_hex(reg->value));
    }
    json_object_set_new(object, "registers", values);
}

static bool is_register_name(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");

    return length > 0 && length <= NAME_LENGTH_MAX && name[length] == '\0';
}

void ucsd_registers_from_json(const json_t *object, ucsd_record_t *record)
{
    json_t *values = json_object_get(object, "registers");
    ucsd_list_t *registers = &record->saved_registers;
    const char *name;
    json_t *value;

    json_object_foreach (values, name, value) {
        if (json_is_string(value) && is_register_name(name) && registers->count < REGISTERS_MAX) {
            ucsd_registers_add(registers, &record->arena, name, ucsd_json_get_hex(values, name));
        }
    }
}
