/*
 * Indexes from an address to its unit, its function and the calls inlined there. libdw's own needs
 * .debug_aranges, which clang does not write, and walks a whole unit for each address.
 */
#ifndef UCSD_SYMBOLS_DW_INDEX_H
#define UCSD_SYMBOLS_DW_INDEX_H

#include "arch/arch.h"
#include "util/table.h"

#include <elfutils/libdw.h>

typedef struct {
    Dwarf_Die die; /* has the line table; with split DWARF it is the skeleton */
    bool is_indexed;
    bool lacks_split_part; /* its .dwo file */
    ucsd_vector_t functions;
} ucsd_dw_unit_t;

typedef struct ucsd_dw_index {
    ucsd_vector_t units;
    ucsd_vector_t ranges;
    ucsd_table_t inlined; /* for each scope that was asked about */
    ucsd_arena_t arena;
} ucsd_dw_index_t;

void ucsd_dw_index_build(ucsd_dw_index_t *index, Dwarf *dwarf);
void ucsd_dw_index_release(ucsd_dw_index_t *index);

ucsd_dw_unit_t *ucsd_dw_find_unit(const ucsd_dw_index_t *index, uint64_t address);
bool ucsd_dw_find_function(ucsd_dw_unit_t *unit, uint64_t address, Dwarf_Die *function);

/** The call that is inlined at @a address directly in @a scope, perhaps within blocks. */
bool ucsd_dw_find_inlined(ucsd_dw_index_t *index, Dwarf_Die *scope, uint64_t address,
                          Dwarf_Die *call);

#endif
