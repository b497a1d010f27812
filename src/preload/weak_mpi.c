#include "preload/weak_mpi.h"

#include "arch/arch.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

extern const char ucsd_mpi_stubs_start[] __attribute__((visibility("hidden")));
extern const char ucsd_mpi_stubs_end[] __attribute__((visibility("hidden")));

typedef struct {
    const ElfW(Rela) * relocations;
    size_t count;
    size_t relative_count; /* these come first, and name no symbol */
    const ElfW(Sym) * symbols;
    const char *strings;
    ucsd_range_t read_only; /* once it is relocated */
} tables_t;

static void read_dynamic(tables_t *tables, const ElfW(Dyn) * entry)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        const void *address = (const void *)entry->d_un.d_ptr;

        tables->relocations = entry->d_tag == DT_RELA ? address : tables->relocations;
        tables->symbols = entry->d_tag == DT_SYMTAB ? address : tables->symbols;
        tables->strings = entry->d_tag == DT_STRTAB ? address : tables->strings;
        tables->count =
            entry->d_tag == DT_RELASZ ? entry->d_un.d_val / sizeof(ElfW(Rela)) : tables->count;
        tables->relative_count =
            entry->d_tag == DT_RELACOUNT ? entry->d_un.d_val : tables->relative_count;
    }
}

static void clear(const tables_t *tables, const char **slot)
{
    void *page = (void *)ucsd_page_of((uint64_t)slot);
    bool is_protected = ucsd_range_holds(tables->read_only, (uint64_t)slot);

    if (!is_protected || mprotect(page, UCSD_PAGE_SIZE, PROT_READ | PROT_WRITE) == 0) {
        *slot = NULL;
    }
    if (is_protected) {
        mprotect(page, UCSD_PAGE_SIZE, PROT_READ);
    }
}

static int unbind_in(struct dl_phdr_info *module, size_t size, void *arg)
{
    tables_t tables = {0};

    (void)size, (void)arg;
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
    for (size_t i = tables.relative_count;
         tables.relocations != NULL && tables.symbols != NULL && i < tables.count; i++) {
        const ElfW(Rela) *relocation = &tables.relocations[i];
        const char **slot = (const char **)(module->dlpi_addr + relocation->r_offset);
        const ElfW(Sym) *symbol = &tables.symbols[ELF64_R_SYM(relocation->r_info)];

        if (relocation->r_offset != 0 && relocation->r_offset % sizeof(*slot) == 0 &&
            ELF64_ST_BIND(symbol->st_info) == STB_WEAK && *slot >= ucsd_mpi_stubs_start &&
            *slot < ucsd_mpi_stubs_end &&
            dlsym(RTLD_NEXT, tables.strings + symbol->st_name) == NULL) {
            clear(&tables, slot);
            dlerror(); /* the program must not find a failure of ours there */
        }
    }
    return 0;
}

void ucsd_unbind_weak_mpi(void)
{
    dl_iterate_phdr(unbind_in, NULL);
}
