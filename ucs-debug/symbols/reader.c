#include "symbols/reader.h"

#include "symbols/demangle.h"
#include "symbols/symtab.h"

static void start(ucsd_reader_t *reader)
{
    ucsd_symbolizer_kind_t kind = reader->config->symbolizer;

    if (reader->dwarf != NULL && (kind != UCSD_SYMBOLIZER_BFD || !HAVE_BFD)) {
        reader->libraries[reader->library_count++].backend = &ucsd_backend_dw;
    }
#if HAVE_BFD
    if (reader->dwarf != NULL && kind != UCSD_SYMBOLIZER_DW) {
        reader->libraries[reader->library_count++].backend = &ucsd_backend_bfd;
    }
#endif
    reader->symbols = UCSD_VECTOR_OF(ucsd_elf_symbol_t);
    ucsd_symtab_load(&reader->symbols, &reader->file, &reader->debug_file);
    reader->lacked_resources |= reader->symbols.is_incomplete;
    reader->has_started = true;
}

void ucsd_reader_release(ucsd_reader_t *reader)
{
    for (size_t i = 0; i < reader->library_count; i++) {
        if (reader->libraries[i].state != NULL) {
            reader->libraries[i].backend->close(reader->libraries[i].state);
        }
    }
    ucsd_vector_release(&reader->symbols);
    ucsd_arena_release(&reader->text);
    ucsd_elf_file_close(&reader->debug_file);
    ucsd_elf_file_close(&reader->file);
}

/* The libraries go on with what they have when memory or descriptors run out. */
static void check_resources(ucsd_reader_t *reader)
{
    reader->lacked_resources |= errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    errno = 0;
}

static void read_dwarf(ucsd_reader_t *reader, uint64_t address, ucsd_lookup_t *result)
{
    ucsd_lookup_t attempt;
    bool is_final = false;

    for (size_t i = 0; i < reader->library_count && !is_final; i++) {
        __typeof__(*reader->libraries) *library = &reader->libraries[i];

        if (!library->was_opened) {
            library->was_opened = true;
            library->state = library->backend->open(reader->dwarf, reader->config);
            check_resources(reader);
        }
        if (library->state == NULL) {
            continue;
        }

        attempt.count = 0;
        attempt.may_improve = false;
        is_final = library->backend->lookup(library->state, address, &reader->text, &attempt);
        check_resources(reader);
        result->may_improve |= attempt.may_improve;
        if (attempt.count > 0) {
            result->count = attempt.count;
            memcpy(result->locations, attempt.locations, attempt.count * sizeof(ucsd_location_t));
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

void ucsd_reader_lookup(ucsd_reader_t *reader, uint64_t address, ucsd_lookup_t *result)
{
    errno = 0;
    if (!reader->has_started) {
        start(reader);
        check_resources(reader);
    }

    const ucsd_elf_symbol_t *symbol = ucsd_symtab_find(&reader->symbols, address);
    ucsd_arena_reset(&reader->text);
    result->count = 0;
    result->may_improve = false;
    read_dwarf(reader, address, result);
    if (result->count == 0) {
        result->locations[result->count++] = (ucsd_location_t){0};
    }

    ucsd_location_t *outermost = &result->locations[result->count - 1];
    result->is_entry_point = symbol != NULL && symbol->range.start == address;
    if (symbol != NULL) {
        outermost->function = better_name(&reader->text, outermost->function, symbol->name);
    }
    for (size_t i = 0; i < result->count; i++) {
        ucsd_location_t *location = &result->locations[i];
        location->function = ucsd_demangle(&reader->text, location->function, location->file);
    }
    check_resources(reader);
    result->may_improve |= reader->lacked_resources;
}
