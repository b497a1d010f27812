#include "symbols/elf_names.h"

#include "symbols/elf_symbols.h"

#include <string.h>

static void close_elf(Elf *const *elf_p)
{
    elf_end(*elf_p);
}

static Elf *open_elf(int fd)
{
    elf_version(EV_CURRENT);
    return elf_begin(fd, ELF_C_READ_MMAP, NULL);
}

static bool search_table(Elf *elf, GElf_Word type, const char *name, ucsd_elf_name_t *found)
{
    ucsd_elf_symbols_t table;

    ucsd_elf_symbols_open(&table, elf, type);
    while (ucsd_elf_symbols_next(&table)) {
        if (!table.is_old_version && strcmp(table.name, name) == 0) {
            *found = (ucsd_elf_name_t){table.symbol.st_value, table.symbol.st_size,
                                       GELF_ST_TYPE(table.symbol.st_info) == STT_OBJECT};
            return true;
        }
    }
    return false;
}

bool ucsd_elf_find_name(int fd, const char *name, ucsd_elf_name_t *found)
{
    UCSD_AUTO(close_elf) Elf *elf = open_elf(fd);

    return search_table(elf, SHT_DYNSYM, name, found) || search_table(elf, SHT_SYMTAB, name, found);
}

ucsd_list_t ucsd_elf_needed(int fd, ucsd_arena_t *arena)
{
    UCSD_AUTO(close_elf) Elf *elf = open_elf(fd);
    ucsd_list_t names = {0};
    GElf_Shdr table;
    Elf_Data *entries = ucsd_elf_section_of_type(elf, SHT_DYNAMIC, &table);
    GElf_Dyn entry;

    for (int i = 0; entries != NULL && gelf_getdyn(entries, i, &entry) != NULL; i++) {
        if (entry.d_tag == DT_NEEDED) {
            ucsd_list_add(&names, arena,
                          ucsd_keep(arena, elf_strptr(elf, table.sh_link, entry.d_un.d_val) ?: ""));
        }
    }
    return names;
}
