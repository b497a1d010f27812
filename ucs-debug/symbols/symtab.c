#include "symbols/symtab.h"

#include "symbols/elf_symbols.h"

#include <stdlib.h>
#include <string.h>

/* How many symbols that end before an address may hide the one that holds it. */
#define NESTED_MAX 8

static int preference_of(const GElf_Sym *symbol, const char *name)
{
    return (symbol->st_size == 0) << 8 | (GELF_ST_BIND(symbol->st_info) == STB_LOCAL) << 7 |
           (strchr(name, '@') != NULL) << 6 | (int)UCSD_MIN(strspn(name, "_"), 7U) << 1 |
           (GELF_ST_BIND(symbol->st_info) == STB_WEAK);
}

static void add_symbol(ucsd_vector_t *symbols, const ucsd_elf_symbols_t *from)
{
    const GElf_Sym *symbol = &from->symbol;
    int type = GELF_ST_TYPE(symbol->st_info);
    bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC;
    GElf_Shdr section;

    if (symbol->st_shndx >= SHN_LORESERVE ||
        !(is_code || type == STT_OBJECT || type == STT_NOTYPE)) {
        return;
    }

    ucsd_elf_symbol_t entry = {{symbol->st_value, symbol->st_value + symbol->st_size},
                               from->name,
                               preference_of(symbol, from->name),
                               symbol->st_size == 0};
    if (entry.is_label) {
        if (gelf_getshdr(elf_getscn(from->elf, symbol->st_shndx), &section) == NULL ||
            (section.sh_flags & SHF_EXECINSTR) == 0 ||
            (!is_code && GELF_ST_BIND(symbol->st_info) == STB_LOCAL)) {
            return;
        }
        /* Only a full table shows where the next function starts. */
        entry.range.end = from->table.sh_type == SHT_SYMTAB ? section.sh_addr + section.sh_size
                                                            : symbol->st_value + 1;
    }
    ucsd_vector_push(symbols, &entry);
}

static bool add_table(ucsd_vector_t *symbols, const ucsd_elf_file_t *file, GElf_Word type)
{
    ucsd_elf_symbols_t table;
    bool exists = ucsd_elf_symbols_open(&table, file->elf, type);

    while (ucsd_elf_symbols_next(&table)) {
        add_symbol(symbols, &table);
    }
    return exists;
}

static int compare_symbols(const void *left, const void *right)
{
    const ucsd_elf_symbol_t *a = left;
    const ucsd_elf_symbol_t *b = right;

    return UCSD_COMPARE(a->range.start, b->range.start) ?: UCSD_COMPARE(a->preference, b->preference)
                                                        ?: strcmp(a->name, b->name);
}

void ucsd_symtab_load(ucsd_vector_t *vector, const ucsd_elf_file_t *binary,
                      const ucsd_elf_file_t *debug)
{
    if (!add_table(vector, binary, SHT_SYMTAB) && !add_table(vector, debug, SHT_SYMTAB)) {
        add_table(vector, binary, SHT_DYNSYM);
    }
    if (vector->count > 0) {
        qsort(vector->items, vector->count, vector->item_size, compare_symbols);
    }

    ucsd_elf_symbol_t *symbols = vector->items;
    size_t kept = 0;
    for (size_t i = 0; i < vector->count; i++) {
        ucsd_elf_symbol_t *last = kept > 0 ? &symbols[kept - 1] : NULL;
        uint64_t start = symbols[i].range.start;

        if (last != NULL && (start == last->range.start ||
                             (symbols[i].is_label && !last->is_label && start < last->range.end))) {
            continue;
        }
        if (last != NULL && last->is_label) {
            last->range.end = UCSD_MIN(last->range.end, start);
        }
        symbols[kept++] = symbols[i];
    }
    vector->count = kept;
}

const ucsd_elf_symbol_t *ucsd_symtab_find(const ucsd_vector_t *symbols, uint64_t address)
{
    const ucsd_elf_symbol_t *symbol = ucsd_vector_search(symbols, address);

    for (int i = 0; symbol != NULL && i < NESTED_MAX; i++) {
        if (address < symbol->range.end) {
            return symbol;
        }
        symbol = symbol != symbols->items ? symbol - 1 : NULL;
    }
    return NULL;
}
