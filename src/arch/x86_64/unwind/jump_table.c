#include "arch/x86_64/unwind/jump_table.h"

#define CASES_MAX          4096
#define CHECK_DISTANCE_MAX 64 /* bytes from the range check to the jump */

typedef struct {
    ucsd_window_t window;
    uint64_t address;
    bool is_relative; /* 32-bit distances from the table, as in position-independent code */
    int64_t count;
} table_t;

static uint64_t entry(table_t *table, int64_t index)
{
    int32_t distance = 0;
    uint64_t target = 0;

    if (!table->is_relative) {
        ucsd_window_get(&table->window, table->address + 8 * index, &target, sizeof(target));
    } else if (ucsd_window_get(&table->window, table->address + 4 * index, &distance, 4)) {
        target = table->address + distance;
    }
    return target;
}

/* Some cases may have been moved to a cold fragment, but most of a real table points here. */
static bool visit_table(table_t *table, ucsd_range_t function,
                        void (*visit)(uint64_t target, void *arg), void *arg)
{
    int64_t inside = 0;

    for (int64_t i = 0; i < table->count; i++) {
        inside += ucsd_range_holds(function, entry(table, i));
    }
    if (inside * 2 <= table->count) {
        return false;
    }
    for (int64_t i = 0; i < table->count; i++) {
        if (ucsd_range_holds(function, entry(table, i))) {
            visit(entry(table, i), arg);
        }
    }
    return true;
}

void ucsd_table_finder_feed(ucsd_table_finder_t *finder, ucsd_space_t *space,
                            const ucsd_instruction_t *instruction, ucsd_range_t function,
                            void (*visit)(uint64_t target, void *arg), void *arg)
{
    const size_t capacity = UCSD_COUNT(finder->addresses);
    ucsd_operand_t source =
        instruction->op == UCSD_OP_JUMP ? instruction->first : instruction->second;

    if (source.reg == UCSD_NO_REG &&
        (source.kind == UCSD_OPERAND_INDEXED ||
         (source.kind == UCSD_OPERAND_MEMORY && instruction->op == UCSD_OP_LOAD_ADDRESS))) {
        finder->addresses[finder->address_count++ % capacity] = (uint64_t)source.number;
    } else if ((instruction->op == UCSD_OP_COMPARE || instruction->op == UCSD_OP_SUBTRACT) &&
               source.kind == UCSD_OPERAND_IMMEDIATE) {
        finder->highest_case = source.number;
        finder->check_address = instruction->address;
    }

    if (instruction->op != UCSD_OP_JUMP || instruction->target != 0 ||
        instruction->address - finder->check_address > CHECK_DISTANCE_MAX ||
        finder->highest_case < 1 || finder->highest_case >= CASES_MAX) {
        return;
    }

    table_t table = {.count = finder->highest_case + 1};
    ucsd_window_init(&table.window, space);
    for (size_t age = 1; age <= UCSD_MIN(finder->address_count, capacity); age++) {
        table.address = finder->addresses[(finder->address_count - age) % capacity];
        for (int is_relative = 0; is_relative <= 1; is_relative++) {
            table.is_relative = is_relative;
            if (visit_table(&table, function, visit, arg)) {
                return;
            }
        }
    }
}
