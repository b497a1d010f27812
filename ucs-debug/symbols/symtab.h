/* ELF symbols, for code without debug information. */
#ifndef UCSD_SYMBOLS_SYMTAB_H
#define UCSD_SYMBOLS_SYMTAB_H

#include "symbols/elf_file.h"

typedef struct {
    ucsd_range_t range;
    const char *name; /* lives as long as its file is open */
    int preference;   /* among names for the same place, the lowest is shown */
    bool is_label;    /* it has no size of its own */
} ucsd_elf_symbol_t;

/** Fill a vector of ucsd_elf_symbol_t from a binary and its debug file; either may be no file. */
void ucsd_symtab_load(ucsd_vector_t *symbols, const ucsd_elf_file_t *binary,
                      const ucsd_elf_file_t *debug);

/** The symbol that holds @a address, never merely the nearest one; or NULL. */
const ucsd_elf_symbol_t *ucsd_symtab_find(const ucsd_vector_t *symbols, uint64_t address);

#endif
