#include "preload/imports.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
    const ElfW(Rela) * items;
    size_t first, end;
} relocations_t;

typedef struct {
    uint64_t base;
    relocations_t data, calls;
    const ElfW(Sym) * symbols;
    const char *strings;
    ucsd_range_t read_only; /* once it is relocated */
} tables_t;

typedef struct {
    ucsd_range_t targets;
    ucsd_vector_t *imports;
} weak_search_t;

typedef struct {
    uint64_t address;
    const char *name;
    const void *replacement;
    bool includes_data;
} redirection_t;

static void read_dynamic(tables_t *tables, const ElfW(Dyn) * entry)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        const void *address = (const void *)entry->d_un.d_ptr;

        switch (entry->d_tag) {
        case DT_SYMTAB:
            tables->symbols = address;
            break;
        case DT_STRTAB:
            tables->strings = address;
            break;
        case DT_RELA:
            tables->data.items = address;
            break;
        case DT_RELACOUNT: /* the relative ones come first, and name no symbol */
            tables->data.first = entry->d_un.d_val;
            break;
        case DT_RELASZ:
            tables->data.end = entry->d_un.d_val / sizeof(ElfW(Rela));
            break;
        case DT_JMPREL:
            tables->calls.items = address;
            break;
        case DT_PLTRELSZ:
            tables->calls.end = entry->d_un.d_val / sizeof(ElfW(Rela));
            break;
        default:
            break;
        }
    }
}

static tables_t read_tables(const struct dl_phdr_info *module)
{
    tables_t tables = {.base = module->dlpi_addr};

    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        uint64_t start = module->dlpi_addr + segment->p_vaddr;

        /* The loader makes the addresses absolute only in a table that it can write. */
        if (segment->p_type == PT_DYNAMIC && (segment->p_flags & PF_W) != 0) {
            read_dynamic(&tables, (const void *)start);
        } else if (segment->p_type == PT_GNU_RELRO) {
            tables.read_only =
                (ucsd_range_t){ucsd_page_of(start), ucsd_page_of(start + segment->p_memsz)};
        }
    }
    return tables;
}

/* NULL if the relocation has no slot. */
static const ElfW(Sym) * symbol_of(const tables_t *tables, const ElfW(Rela) * relocation)
{
    return tables->symbols != NULL && relocation->r_offset != 0 &&
                   relocation->r_offset % sizeof(void *) == 0
               ? &tables->symbols[ELF64_R_SYM(relocation->r_info)]
               : NULL;
}

static ucsd_import_t import_of(const tables_t *tables, const ElfW(Rela) * relocation)
{
    uint64_t slot = tables->base + relocation->r_offset;

    return (ucsd_import_t){tables->strings +
                               tables->symbols[ELF64_R_SYM(relocation->r_info)].st_name,
                           (const void **)slot, ucsd_range_holds(tables->read_only, slot)};
}

void ucsd_import_set(const ucsd_import_t *import, const void *value)
{
    void *page = (void *)ucsd_page_of((uint64_t)import->slot);

    if (!import->is_protected) {
        *import->slot = value;
    } else if (mprotect(page, 1, PROT_READ | PROT_WRITE) == 0) {
        *import->slot = value;
        mprotect(page, 1, PROT_READ);
    }
}

static int find_weak_in(struct dl_phdr_info *module, size_t size, void *arg)
{
    const weak_search_t *search = arg;
    tables_t tables = read_tables(module);

    (void)size;
    for (size_t i = tables.data.first; tables.data.items != NULL && i < tables.data.end; i++) {
        const ElfW(Sym) *symbol = symbol_of(&tables, &tables.data.items[i]);

        if (symbol != NULL && ELF64_ST_BIND(symbol->st_info) == STB_WEAK) {
            ucsd_import_t import = import_of(&tables, &tables.data.items[i]);

            if (ucsd_range_holds(search->targets, (uint64_t)*import.slot)) {
                ucsd_vector_push(search->imports, &import);
            }
        }
    }
    return 0;
}

void ucsd_imports_find_weak(ucsd_range_t targets, ucsd_vector_t *imports)
{
    dl_iterate_phdr(find_weak_in, &(weak_search_t){targets, imports});
}

static bool holds(const struct dl_phdr_info *module, uint64_t address)
{
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type == PT_LOAD &&
            address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            return true;
        }
    }
    return false;
}

static void redirect_among(const tables_t *tables, const relocations_t *relocations,
                           const redirection_t *redirection)
{
    for (size_t i = relocations->first; relocations->items != NULL && i < relocations->end; i++) {
        if (symbol_of(tables, &relocations->items[i]) != NULL) {
            ucsd_import_t import = import_of(tables, &relocations->items[i]);

            if (strcmp(import.name, redirection->name) == 0) {
                ucsd_import_set(&import, redirection->replacement);
            }
        }
    }
}

static int redirect_in(struct dl_phdr_info *module, size_t size, void *arg)
{
    const redirection_t *redirection = arg;

    (void)size;
    if (!holds(module, redirection->address)) {
        return 0;
    }

    tables_t tables = read_tables(module);
    if (redirection->includes_data) {
        redirect_among(&tables, &tables.data, redirection);
    }
    redirect_among(&tables, &tables.calls, redirection);
    return 1;
}

void ucsd_imports_redirect(const void *address, const char *name, const void *replacement)
{
    dl_iterate_phdr(redirect_in, &(redirection_t){(uint64_t)address, name, replacement, true});
}

void ucsd_imports_redirect_calls(const void *address, const char *name, const void *replacement)
{
    dl_iterate_phdr(redirect_in, &(redirection_t){(uint64_t)address, name, replacement, false});
}

static int find_protection(struct dl_phdr_info *module, size_t size, void *arg)
{
    ucsd_import_t *pointer = arg;

    (void)size;
    if (!holds(module, (uint64_t)pointer->slot)) {
        return 0;
    }
    pointer->is_protected =
        ucsd_range_holds(read_tables(module).read_only, (uint64_t)pointer->slot);
    return 1;
}

void ucsd_set_loaded_pointer(const void **slot, const void *value)
{
    ucsd_import_t pointer = {.slot = slot};

    if (dl_iterate_phdr(find_protection, &pointer) != 0) {
        ucsd_import_set(&pointer, value);
    }
}
