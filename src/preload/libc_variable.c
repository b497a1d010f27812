#include "preload/libc_variable.h"

#include "base/text.h"

#include <link.h>

/* The table that DT_GNU_HASH names. The filter's words, the buckets and the chains follow it. */
typedef struct {
    uint32_t bucket_count;
    uint32_t first_symbol;
    uint32_t filter_count;
    uint32_t filter_shift;
} hash_header_t;

typedef struct {
    const char *name;
    void *address;
} search_t;

/* The loader has made the addresses absolute, since it can write this table in libc. */
static const void *dynamic_table(const struct dl_phdr_info *module, ElfW(Sxword) tag)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        const ElfW(Dyn) *entry = (const void *)(module->dlpi_addr + segment->p_vaddr);

        if (segment->p_type != PT_DYNAMIC || (segment->p_flags & PF_W) == 0) {
            continue;
        }
        for (; entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag == tag) {
                return (const void *)entry->d_un.d_ptr;
            }
        }
    }
    return NULL;
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;

    for (; *name != '\0'; name++) {
        hash = hash * 33 + (unsigned char)*name;
    }
    return hash;
}

static const ElfW(Sym) * find_symbol(const struct dl_phdr_info *module, const char *name)
{
    const hash_header_t *header = dynamic_table(module, DT_GNU_HASH);
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *strings = dynamic_table(module, DT_STRTAB);

    if (header == NULL || symbols == NULL || strings == NULL) {
        return NULL;
    }

    const uint32_t *buckets =
        (const void *)((const ElfW(Addr) *)(header + 1) + header->filter_count);
    const uint32_t *chains = buckets + header->bucket_count;
    for (uint32_t i = buckets[gnu_hash(name) % header->bucket_count]; i >= header->first_symbol;
         i++) {
        if (strcmp(strings + symbols[i].st_name, name) == 0) {
            return &symbols[i];
        }
        if ((chains[i - header->first_symbol] & 1) != 0) {
            break; /* the last of its bucket */
        }
    }
    return NULL;
}

static int search_if_libc(struct dl_phdr_info *module, size_t size, void *arg)
{
    search_t *search = arg;

    (void)size;
    if (!ucsd_starts_with(ucsd_basename(module->dlpi_name), "libc.so")) {
        return 0;
    }

    const ElfW(Sym) *symbol = find_symbol(module, search->name);
    if (symbol != NULL && ELF64_ST_TYPE(symbol->st_info) == STT_TLS &&
        module->dlpi_tls_data != NULL) {
        search->address = (char *)module->dlpi_tls_data + symbol->st_value;
    }
    return 1;
}

void *ucsd_libc_thread_variable(const char *name)
{
    search_t search = {name, NULL};

    dl_iterate_phdr(search_if_libc, &search);
    return search.address;
}
