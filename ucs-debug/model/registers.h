/* A process's registers by their names, so that a record from another processor keeps its own. */
#ifndef UCSD_MODEL_REGISTERS_H
#define UCSD_MODEL_REGISTERS_H

#include "model/record.h"

typedef struct {
    const char *name;
    uint64_t value;
} ucsd_named_register_t;

/** The ucsd_named_register_t of the first thread, as far as they are known. */
ucsd_list_t ucsd_record_registers(const ucsd_record_t *record, ucsd_arena_t *arena);

/** The same as lines of text, with a few in each. */
ucsd_list_t ucsd_record_register_lines(const ucsd_record_t *record, ucsd_arena_t *arena);

void ucsd_registers_add(ucsd_list_t *registers, ucsd_arena_t *arena, const char *name,
                        uint64_t value);

#endif
