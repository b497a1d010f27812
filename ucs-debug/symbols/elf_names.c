#include "symbols/elf_names.h"

#include <gelf.h>
#include <string.h>

#define VERSION_IS_HIDDEN 0x8000

static void close_elf(Elf *const *elf_p)
{
    elf_end(*elf_p);
}

static Elf *open_elf(int fd)
{
    elf_version(EV_CURRENT);
    return elf_begin(fd, ELF_C_READ_MMAP, NULL);
}

static Elf_Data *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
        if (gelf_getshdr(section, header) != NULL && header->sh_type == type) {
            return elf_getdata(section, NULL);
        }
    }
    return NULL;
}

static bool search_table(Elf *elf, GElf_Word type, const char *name, ucsd_elf_name_t *found)
{
    GElf_Shdr table;
    Elf_Data *versions = type == SHT_DYNSYM ? find_section(elf, SHT_GNU_versym, &table) : NULL;
    Elf_Data *symbols = find_section(elf, type, &table);
    GElf_Versym version = 0;
    GElf_Sym symbol;

    for (int i = 0; symbols != NULL && gelf_getsym(symbols, i, &symbol) != NULL; i++) {
        if (symbol.st_shndx != SHN_UNDEF &&
            strcmp(elf_strptr(elf, table.sh_link, symbol.st_name) ?: "", name) == 0 &&
            (gelf_getversym(versions, i, &version) == NULL || (version & VERSION_IS_HIDDEN) == 0)) {
            *found = (ucsd_elf_name_t){symbol.st_value, symbol.st_size};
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
    Elf_Data *entries = find_section(elf, SHT_DYNAMIC, &table);
    GElf_Dyn entry;

    for (int i = 0; entries != NULL && gelf_getdyn(entries, i, &entry) != NULL; i++) {
        if (entry.d_tag == DT_NEEDED) {
            ucsd_list_add(&names, arena,
                          ucsd_keep(arena, elf_strptr(elf, table.sh_link, entry.d_un.d_val) ?: ""));
        }
    }
    return names;
}
