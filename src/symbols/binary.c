#include "symbols/backend.h"
#include "symbols/demangle.h"
#include "symbols/symtab.h"

#include <stdlib.h>

typedef struct {
    const ucsd_backend_t *backend;
    void *state;
    bool was_opened;
} reader_t;

struct ucsd_binary {
    ucsd_elf_file_t file;
    ucsd_elf_file_t debug_file;
    const ucsd_elf_file_t *dwarf; /* one of those two, or NULL */
    reader_t readers[2];          /* in the order in which they are asked */
    size_t reader_count;
    ucsd_vector_t symbols;
    ucsd_arena_t text;
};

static void choose_readers(ucsd_binary_t *binary, ucsd_symbolizer_kind_t kind)
{
    if (kind != UCSD_SYMBOLIZER_BFD || !HAVE_BFD) {
        binary->readers[binary->reader_count++].backend = &ucsd_backend_dw;
    }
#if HAVE_BFD
    if (kind != UCSD_SYMBOLIZER_DW) {
        binary->readers[binary->reader_count++].backend = &ucsd_backend_bfd;
    }
#endif
}

ucsd_binary_t *ucsd_binary_open(int fd, const char *path, const char *build_id,
                                const ucsd_config_t *config)
{
    ucsd_binary_t *binary = calloc(1, sizeof(*binary));
    if (binary == NULL) {
        ucsd_close(fd);
        return NULL;
    }

    ucsd_elf_file_open(&binary->file, fd, path);
    if (ucsd_elf_file_has_dwarf(&binary->file)) {
        binary->dwarf = &binary->file;
    } else if (ucsd_debug_file_find(&binary->file, path, build_id ?: binary->file.build_id,
                                    config->debug_dirs, &binary->debug_file)) {
        binary->dwarf = &binary->debug_file;
    } else if (binary->file.elf == NULL) {
        free(binary);
        return NULL;
    }

    if (binary->dwarf != NULL) {
        choose_readers(binary, config->symbolizer);
    }
    binary->symbols = UCSD_VECTOR_OF(ucsd_elf_symbol_t);
    ucsd_symtab_load(&binary->symbols, &binary->file, &binary->debug_file);
    return binary;
}

void ucsd_binary_close(ucsd_binary_t *binary)
{
    if (binary == NULL) {
        return;
    }
    for (size_t i = 0; i < binary->reader_count; i++) {
        if (binary->readers[i].state != NULL) {
            binary->readers[i].backend->close(binary->readers[i].state);
        }
    }
    ucsd_vector_release(&binary->symbols);
    ucsd_arena_release(&binary->text);
    ucsd_elf_file_close(&binary->debug_file);
    ucsd_elf_file_close(&binary->file);
    free(binary);
}

static void read_dwarf(ucsd_binary_t *binary, uint64_t address, ucsd_lookup_t *result)
{
    ucsd_lookup_t attempt;

    result->count = 0;
    for (size_t i = 0; i < binary->reader_count; i++) {
        reader_t *reader = &binary->readers[i];

        if (!reader->was_opened) {
            reader->was_opened = true;
            reader->state = reader->backend->open(binary->dwarf);
        }
        if (reader->state == NULL) {
            continue;
        }

        attempt.count = 0;
        bool is_final = reader->backend->lookup(reader->state, address, &binary->text, &attempt);
        if (attempt.count > 0) {
            *result = attempt;
        }
        if (is_final) {
            return;
        }
    }
}

/* gcc gives a static C++ function no mangled name in DWARF, but its symbol has one. */
static const char *better_name(ucsd_arena_t *arena, const char *from_dwarf, const char *symbol)
{
    if (from_dwarf == NULL) {
        return symbol;
    }
    if (ucsd_is_mangled(from_dwarf) || !ucsd_starts_with(symbol, "_Z")) {
        return from_dwarf;
    }

    char *name = ucsd_arena_strdup(arena, symbol);
    if (name != NULL) {
        name[strcspn(name, ".")] = '\0'; /* ".cold", ".isra.0" */
    }
    return name;
}

void ucsd_binary_lookup(ucsd_binary_t *binary, uint64_t address, ucsd_lookup_t *result)
{
    const ucsd_elf_symbol_t *symbol = ucsd_symtab_find(&binary->symbols, address);

    ucsd_arena_release(&binary->text);
    read_dwarf(binary, address, result);
    if (result->count == 0) {
        result->locations[result->count++] = (ucsd_location_t){0};
    }

    ucsd_location_t *outermost = &result->locations[result->count - 1];
    result->is_entry_point = symbol != NULL && symbol->range.start == address;
    if (symbol != NULL) {
        outermost->function = better_name(&binary->text, outermost->function, symbol->name);
    }
    for (size_t i = 0; i < result->count; i++) {
        ucsd_location_t *location = &result->locations[i];
        location->function = ucsd_demangle(&binary->text, location->function, location->file);
    }
}

bool ucsd_binary_has_debug_info(const ucsd_binary_t *binary)
{
    return binary->dwarf != NULL;
}
