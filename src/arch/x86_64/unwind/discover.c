/*
 * Function bounds in code that has neither symbols nor tables. Compilers put no data among x86-64
 * code, so it can be read straight through. A function starts at whatever is called, and where
 * control cannot fall in, no earlier jump leads past, and the code does not need a frame.
 */
#include "arch/x86_64/unwind/jump_table.h"
#include "arch/x86_64/unwind/lookahead.h"
#include "unwind/module.h"

typedef struct {
    uint64_t to, from;
} jump_t;

typedef struct {
    ucsd_window_t code;
    ucsd_window_t ahead;
    ucsd_vector_t entries;    /* uint64_t: certain starts */
    ucsd_vector_t prologues;  /* uint64_t: likely ones */
    ucsd_vector_t branches;   /* uint64_t: targets of conditional jumps and of jump tables */
    ucsd_vector_t jumps_back; /* jump_t */
    uint64_t reach;           /* the furthest that the current function jumps */
} discovery_t;

/* What the latest instruction, not counting padding, means for the next. */
typedef enum {
    AFTER_ORDINARY,
    AFTER_CALL,
    AFTER_PADDED_CALL,
    AFTER_END /* of a path: a jump, a return or a trap */
} position_t;

static bool contains(const ucsd_vector_t *sorted, uint64_t address)
{
    const uint64_t *found = ucsd_vector_search(sorted, address);

    return found != NULL && *found == address;
}

static uint64_t next_entry(const discovery_t *discovery, uint64_t address, uint64_t limit)
{
    const uint64_t *entries = discovery->entries.items;
    const uint64_t *found = ucsd_vector_search(&discovery->entries, address);
    size_t next = found != NULL ? (size_t)(found - entries) + 1 : 0;

    return next < discovery->entries.count ? UCSD_MIN(entries[next], limit) : limit;
}

static ucsd_entry_fit_t weigh_entry(discovery_t *discovery, uint64_t address, ucsd_range_t gap)
{
    return ucsd_weigh_entry(&discovery->ahead, (ucsd_range_t){address, gap.end});
}

static position_t position_after(const ucsd_instruction_t *instruction, position_t before)
{
    if (instruction->op == UCSD_OP_PADDING) {
        return before == AFTER_CALL ? AFTER_PADDED_CALL : before;
    }
    return ucsd_ends_flow(instruction)       ? AFTER_END
           : instruction->op == UCSD_OP_CALL ? AFTER_CALL
                                             : AFTER_ORDINARY;
}

static void note_branch(uint64_t target, void *arg)
{
    ucsd_vector_push(&((discovery_t *)arg)->branches, &target);
}

static void survey(discovery_t *discovery, ucsd_range_t gap)
{
    ucsd_table_finder_t finder = {0};
    ucsd_instruction_t instruction;
    position_t position = AFTER_END;

    for (uint64_t at = gap.start; at < gap.end && ucsd_decode(&discovery->code, at, &instruction);
         at = instruction.next) {
        if (instruction.op != UCSD_OP_PADDING && position >= AFTER_PADDED_CALL &&
            weigh_entry(discovery, at, gap) == UCSD_ENTRY_WITH_PROLOGUE) {
            ucsd_vector_push(&discovery->prologues, &at);
        }
        position = position_after(&instruction, position);

        if (instruction.op == UCSD_OP_CALL && instruction.target != 0) {
            ucsd_vector_push(&discovery->entries, &instruction.target);
        } else if (ucsd_is_branch(&instruction)) {
            note_branch(instruction.target, discovery);
        }
        if (ucsd_is_direct_jump(&instruction) && instruction.target < at) {
            ucsd_vector_push(&discovery->jumps_back, &(jump_t){instruction.target, at});
        }
        ucsd_table_finder_feed(&finder, discovery->code.space, &instruction, gap, note_branch,
                               discovery);
    }
}

/* Whether a later function jumps here: a cold fragment, or the target of a tail call. */
static bool is_entered_from_afar(const discovery_t *discovery, uint64_t address, uint64_t limit)
{
    const jump_t *first = discovery->jumps_back.items;
    const jump_t *last = ucsd_vector_search(&discovery->jumps_back, address);

    for (size_t i = last != NULL ? (size_t)(last - first) + 1 : 0;
         i-- > 0 && first[i].to == address;) {
        if (first[i].from >= limit) {
            return true;
        }
    }
    return false;
}

static bool starts_function(discovery_t *discovery, position_t position, ucsd_range_t rest)
{
    if (rest.start <= discovery->reach || position == AFTER_ORDINARY) {
        return false;
    }
    if (is_entered_from_afar(discovery, rest.start, rest.end)) {
        return true;
    }

    /* Most calls return. Padding after one aligns either a loop, or the next function. */
    bool cannot_fall_in = position == AFTER_END || (position == AFTER_PADDED_CALL &&
                                                    !contains(&discovery->jumps_back, rest.start));
    ucsd_entry_fit_t evidence = weigh_entry(discovery, rest.start, rest);
    return cannot_fall_in ? evidence != UCSD_ENTRY_NO : evidence >= UCSD_ENTRY_YES;
}

static void extend_reach(uint64_t target, void *arg)
{
    discovery_t *discovery = arg;

    discovery->reach = UCSD_MAX(discovery->reach, target);
}

/* Split the code from one certain entry to the next. */
static void split(discovery_t *discovery, ucsd_range_t stretch, ucsd_vector_t *found)
{
    ucsd_table_finder_t finder = {0};
    ucsd_instruction_t instruction;
    ucsd_range_t function = {0, 0};
    position_t position = AFTER_ORDINARY;

    discovery->reach = 0;
    for (uint64_t at = stretch.start;
         at < stretch.end && ucsd_decode(&discovery->code, at, &instruction);
         at = instruction.next) {
        if (instruction.op == UCSD_OP_PADDING && !contains(&discovery->entries, at)) {
            position = position_after(&instruction, position);
            continue;
        }
        if (function.start == 0) {
            function.start = at;
        } else if (starts_function(discovery, position, (ucsd_range_t){at, stretch.end})) {
            ucsd_vector_push(found, &function);
            function.start = at;
        }
        function.end = UCSD_MIN(instruction.next, stretch.end);
        position = position_after(&instruction, position);

        if (ucsd_is_direct_jump(&instruction) && instruction.target < stretch.end) {
            extend_reach(instruction.target, discovery);
        }
        ucsd_table_finder_feed(&finder, discovery->code.space, &instruction,
                               (ucsd_range_t){function.start, stretch.end}, extend_reach,
                               discovery);
    }
    if (function.start != 0) {
        ucsd_vector_push(found, &function);
    }
}

void ucsd_arch_discover(ucsd_module_t *module, const ucsd_vector_t *gaps,
                        const ucsd_vector_t *entries, ucsd_vector_t *found)
{
    discovery_t discovery = {.entries = UCSD_VECTOR_OF(uint64_t),
                             .prologues = UCSD_VECTOR_OF(uint64_t),
                             .branches = UCSD_VECTOR_OF(uint64_t),
                             .jumps_back = UCSD_VECTOR_OF(jump_t)};
    const ucsd_range_t *gap = gaps->items;

    ucsd_window_init(&discovery.code, module->space);
    ucsd_window_init(&discovery.ahead, module->space);
    for (size_t i = 0; i < gaps->count; i++) {
        survey(&discovery, gap[i]);
    }

    /* A prologue that is branched to is that of a shrink-wrapped function, in its middle. */
    ucsd_vector_sort(&discovery.branches, ucsd_compare_keys);
    for (size_t i = 0; i < discovery.prologues.count; i++) {
        const uint64_t *address = ucsd_vector_at(&discovery.prologues, i);
        if (!contains(&discovery.branches, *address)) {
            ucsd_vector_push(&discovery.entries, address);
        }
    }
    for (size_t i = 0; i < entries->count; i++) {
        ucsd_vector_push(&discovery.entries, ucsd_vector_at(entries, i));
    }
    ucsd_vector_sort(&discovery.entries, ucsd_compare_keys);
    ucsd_vector_sort(&discovery.jumps_back, ucsd_compare_keys);

    for (size_t i = 0; i < gaps->count; i++) {
        for (ucsd_range_t stretch = {0, gap[i].start}; stretch.end < gap[i].end;) {
            stretch = (ucsd_range_t){stretch.end, next_entry(&discovery, stretch.end, gap[i].end)};
            split(&discovery, stretch, found);
        }
    }
    found->is_incomplete |= discovery.entries.is_incomplete || discovery.prologues.is_incomplete ||
                            discovery.branches.is_incomplete || discovery.jumps_back.is_incomplete;
    ucsd_vector_release(&discovery.entries);
    ucsd_vector_release(&discovery.prologues);
    ucsd_vector_release(&discovery.branches);
    ucsd_vector_release(&discovery.jumps_back);
}
