#include "symbols/dw_index.h"

#include <dwarf.h>

#define NESTING_MAX 64

typedef struct {
    ucsd_range_t range;
    size_t unit;
} unit_range_t;

typedef struct {
    ucsd_range_t range;
    Dwarf_Die die;
} function_range_t;

typedef struct {
    function_range_t *calls;
    size_t count;
} inlined_t;

/* The linker leaves the debug information of code that it dropped, at address 0 or 1. */
static bool next_live_range(Dwarf_Die *die, ptrdiff_t *cursor, Dwarf_Addr *base,
                            ucsd_range_t *range)
{
    while ((*cursor = dwarf_ranges(die, *cursor, base, &range->start, &range->end)) > 0) {
        if (range->start > 1 && range->start < range->end) {
            return true;
        }
    }
    return false;
}

/* When several units claim the same code, the linker kept the first one's, which must win. */
static int compare_unit_ranges(const void *left, const void *right)
{
    const unit_range_t *a = left;
    const unit_range_t *b = right;

    return UCSD_COMPARE(a->range.start, b->range.start) ?: UCSD_COMPARE(b->unit, a->unit);
}

void ucsd_dw_index_build(ucsd_dw_index_t *index, Dwarf *dwarf)
{
    ucsd_dw_unit_t unit = {.functions = UCSD_VECTOR_OF(function_range_t)};

    index->units = UCSD_VECTOR_OF(ucsd_dw_unit_t);
    index->ranges = UCSD_VECTOR_OF(unit_range_t);
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit.die, NULL) == 0;) {
        unit_range_t entry = {.unit = index->units.count};
        ucsd_dw_unit_t *kept = ucsd_vector_push(&index->units, &unit);
        ptrdiff_t cursor = 0;
        Dwarf_Addr base;

        while (kept != NULL && next_live_range(&kept->die, &cursor, &base, &entry.range)) {
            ucsd_vector_push(&index->ranges, &entry);
        }
    }
    ucsd_vector_sort(&index->ranges, compare_unit_ranges);
}

void ucsd_dw_index_release(ucsd_dw_index_t *index)
{
    for (size_t i = 0; i < index->units.count; i++) {
        ucsd_vector_release(&((ucsd_dw_unit_t *)index->units.items)[i].functions);
    }
    ucsd_vector_release(&index->units);
    ucsd_vector_release(&index->ranges);
    ucsd_arena_release(&index->arena);
}

ucsd_dw_unit_t *ucsd_dw_find_unit(const ucsd_dw_index_t *index, uint64_t address)
{
    const unit_range_t *entry = ucsd_vector_search(&index->ranges, address);

    return entry != NULL && address < entry->range.end ? ucsd_vector_at(&index->units, entry->unit)
                                                       : NULL;
}

static bool may_hold_functions(Dwarf_Die *die)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        return !dwarf_hasattr(die, DW_AT_declaration);
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return true;
    default:
        return false;
    }
}

static void index_functions(ucsd_vector_t *functions, Dwarf_Die *parent, int depth)
{
    function_range_t entry;

    for (int end = depth < NESTING_MAX ? dwarf_child(parent, &entry.die) : 1; end == 0;
         end = dwarf_siblingof(&entry.die, &entry.die)) {
        ptrdiff_t cursor = 0;
        Dwarf_Addr base;

        if (!may_hold_functions(&entry.die)) {
            continue;
        }
        while (dwarf_tag(&entry.die) == DW_TAG_subprogram &&
               next_live_range(&entry.die, &cursor, &base, &entry.range)) {
            ucsd_vector_push(functions, &entry);
        }
        index_functions(functions, &entry.die, depth + 1);
    }
}

bool ucsd_dw_find_function(ucsd_dw_unit_t *unit, uint64_t address, Dwarf_Die *function)
{
    if (!unit->is_indexed) {
        Dwarf_Die split = {0};
        uint8_t type = 0;

        dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
        unit->lacks_split_part = type == DW_UT_skeleton && split.addr == NULL;
        index_functions(&unit->functions,
                        type == DW_UT_skeleton && split.addr != NULL ? &split : &unit->die, 0);
        ucsd_vector_sort(&unit->functions, ucsd_compare_keys);
        unit->is_indexed = true;
    }

    const function_range_t *entry = ucsd_vector_search(&unit->functions, address);
    if (entry == NULL || address >= entry->range.end) {
        return false;
    }
    *function = entry->die;
    return true;
}

static void index_inlined(inlined_t *inlined, ucsd_arena_t *arena, Dwarf_Die *scope, int depth)
{
    function_range_t entry;

    for (int end = depth < NESTING_MAX ? dwarf_child(scope, &entry.die) : 1; end == 0;
         end = dwarf_siblingof(&entry.die, &entry.die)) {
        int tag = dwarf_tag(&entry.die);
        ptrdiff_t cursor = 0;
        Dwarf_Addr base;

        while (tag == DW_TAG_inlined_subroutine &&
               next_live_range(&entry.die, &cursor, &base, &entry.range)) {
            inlined->calls = ucsd_grow(arena, inlined->calls, inlined->count, sizeof(entry));
            inlined->calls[inlined->count++] = entry;
        }
        /* Compilers leave some blocks without ranges, or with too few. */
        if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
            index_inlined(inlined, arena, &entry.die, depth + 1);
        }
    }
}

bool ucsd_dw_find_inlined(ucsd_dw_index_t *index, Dwarf_Die *scope, uint64_t address,
                          Dwarf_Die *call)
{
    inlined_t **slot =
        (inlined_t **)ucsd_table_slot(&index->inlined, &index->arena, &scope->addr, sizeof(void *));

    if (*slot == NULL) {
        index_inlined(*slot = UCSD_NEW(&index->arena, inlined_t), &index->arena, scope, 0);
    }
    for (size_t i = 0; i < (*slot)->count; i++) {
        if (ucsd_range_holds((*slot)->calls[i].range, address)) {
            *call = (*slot)->calls[i].die;
            return true;
        }
    }
    return false;
}
