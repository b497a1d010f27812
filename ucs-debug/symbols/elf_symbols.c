#include "symbols/elf_symbols.h"

#define VERSION_IS_HIDDEN 0x8000

Elf_Data *ucsd_elf_section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
        if (gelf_getshdr(section, header) != NULL && header->sh_type == type) {
            return elf_getdata(section, NULL);
        }
    }
    return NULL;
}

bool ucsd_elf_symbols_open(ucsd_elf_symbols_t *symbols, Elf *elf, GElf_Word type)
{
    GElf_Shdr header;

    *symbols = (ucsd_elf_symbols_t){.elf = elf};
    symbols->entries = ucsd_elf_section_of_type(elf, type, &symbols->table);
    if (type == SHT_DYNSYM) {
        symbols->versions = ucsd_elf_section_of_type(elf, SHT_GNU_versym, &header);
    }
    return symbols->entries != NULL;
}

bool ucsd_elf_symbols_next(ucsd_elf_symbols_t *symbols)
{
    while (gelf_getsym(symbols->entries, symbols->next, &symbols->symbol) != NULL) {
        GElf_Versym version = 0;

        gelf_getversym(symbols->versions, symbols->next++, &version);
        symbols->is_old_version = (version & VERSION_IS_HIDDEN) != 0;
        symbols->name = elf_strptr(symbols->elf, symbols->table.sh_link, symbols->symbol.st_name);
        if (symbols->name != NULL && symbols->name[0] != '\0' &&
            symbols->symbol.st_shndx != SHN_UNDEF) {
            return true;
        }
    }
    return false;
}
