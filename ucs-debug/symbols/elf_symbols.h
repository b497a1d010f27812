/*
 * Reading an ELF symbol table, for all of the command. The unwinder has a reader of its own, in
 * unwind/functions.c, because libelf allocates and so cannot run in a signal handler.
 */
#ifndef UCSD_SYMBOLS_ELF_SYMBOLS_H
#define UCSD_SYMBOLS_ELF_SYMBOLS_H

#include <gelf.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    GElf_Sym symbol; /* these three describe the current one */
    const char *name;
    bool is_old_version;

    Elf *elf;
    GElf_Shdr table;
    Elf_Data *entries;
    Elf_Data *versions;
    int next;
} ucsd_elf_symbols_t;

/** The contents and the @a header of the first section of that type, or NULL. */
Elf_Data *ucsd_elf_section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header);

/** Start before the first symbol of SHT_SYMTAB or SHT_DYNSYM. False if there is no such table. */
bool ucsd_elf_symbols_open(ucsd_elf_symbols_t *symbols, Elf *elf, GElf_Word type);

/** Move to the next symbol that has a name and is defined in this file. */
bool ucsd_elf_symbols_next(ucsd_elf_symbols_t *symbols);

#endif
