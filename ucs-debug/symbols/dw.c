/* The libdw back end. */
#include "symbols/backend.h"
#include "symbols/demangle.h"
#include "symbols/dw_index.h"
#include "symbols/inflate.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>

#define REFERENCES_MAX 8
#define SCOPES_SIZE    2048

typedef struct {
    Dwarf *dwarf;
    ucsd_dw_index_t index;
    ucsd_table_t names; /* those that had to be put together, by declaration */
    ucsd_arena_t arena;
    ucsd_elf_file_t common_file; /* where dwz has put what several binaries share */
    Dwarf *common;
    bool lacks_common;
    bool is_for_variables;
} dw_t;

static void dw_close(void *state)
{
    dw_t *dw = state;

    ucsd_dw_index_release(&dw->index);
    dwarf_end(dw->dwarf);
    dwarf_end(dw->common);
    ucsd_elf_file_close(&dw->common_file);
    ucsd_arena_release(&dw->arena);
    free(dw);
}

/*
 * The rows of a function that the linker dropped start at address 0. libdw sorts all of a unit's
 * rows together, so those of a large one would land among real code's. Move them out of the way,
 * in our private copy of the section.
 */
static void exile_dead_rows(Elf_Data *lines)
{
    static const char set_address_0[] = {0, 9, DW_LNE_set_address, 0, 0, 0, 0, 0, 0, 0, 0};
    char *end = lines != NULL && lines->d_buf != NULL ? (char *)lines->d_buf + lines->d_size : NULL;

    for (char *at = end != NULL ? lines->d_buf : NULL;
         at != NULL &&
         (at = memmem(at, (size_t)(end - at), set_address_0, sizeof(set_address_0))) != NULL;) {
        at += sizeof(set_address_0);
        at[-1] = 0x40; /* the address's highest byte */
    }
}

static Dwarf *begin(dw_t *dw, const ucsd_elf_file_t *file)
{
    ucsd_inflate_debug_sections(file, dw->is_for_variables, &dw->arena);
    return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static void attach_common(dw_t *dw, const ucsd_elf_file_t *file, const ucsd_config_t *config)
{
    char build_id[UCSD_BUILD_ID_SIZE];
    const char *name;
    const void *id;

    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dw->dwarf, &name, &id);
    if (size <= 0) {
        return;
    }
    ucsd_format_build_id(build_id, id, size);
    if (ucsd_debug_file_find_common(file, name, build_id, config->debug_dirs, &dw->common_file) &&
        (dw->common = begin(dw, &dw->common_file)) != NULL) {
        dwarf_setalt(dw->dwarf, dw->common);
    }
    dw->lacks_common = dw->common == NULL;
}

static dw_t *open_for(const ucsd_elf_file_t *file, const ucsd_config_t *config,
                      bool is_for_variables)
{
    dw_t *dw = calloc(1, sizeof(*dw));

    if (dw == NULL) {
        return NULL;
    }
    dw->is_for_variables = is_for_variables;
    dw->dwarf = begin(dw, file);
    if (dw->dwarf != NULL) {
        attach_common(dw, file, config);
        exile_dead_rows(elf_getdata(ucsd_elf_file_debug_section(file, "line"), NULL));
        ucsd_dw_index_build(&dw->index, dw->dwarf);
    }
    if (dw->index.units.count == 0) { /* as for a compression that it does not know */
        dw_close(dw);
        return NULL;
    }
    return dw;
}

static void *dw_open(const ucsd_elf_file_t *file, const ucsd_config_t *config)
{
    return open_for(file, config, false);
}

void *ucsd_dw_open_for_variables(const ucsd_elf_file_t *file, const ucsd_config_t *config,
                                 ucsd_dw_index_t **index_p)
{
    dw_t *dw = open_for(file, config, true);

    *index_p = dw != NULL ? &dw->index : NULL;
    return dw;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number_p)
{
    Dwarf_Attribute attribute;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), number_p) == 0;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;

    for (int i = 0; i < REFERENCES_MAX && (dwarf_attr(&die, DW_AT_abstract_origin, &link) != NULL ||
                                           dwarf_attr(&die, DW_AT_specification, &link) != NULL);
         i++) {
        dwarf_formref_die(&link, &die);
    }
    return die;
}

/* A DIE does not know its parent, so go down to it from its unit, by their order in the file. */
static void add_scopes(ucsd_text_t *text, Dwarf_Die *target)
{
    Dwarf_Die scope;
    Dwarf_Die child;
    Dwarf_Die next;

    dwarf_diecu(target, &scope, NULL, NULL);
    for (; dwarf_child(&scope, &child) == 0; scope = child) {
        while (dwarf_siblingof(&child, &next) == 0 && next.addr <= target->addr) {
            child = next;
        }
        if (child.addr >= target->addr) {
            return;
        }

        const char *name = string_of(&child, DW_AT_name);
        if (name != NULL || dwarf_tag(&child) == DW_TAG_namespace) {
            ucsd_text_add(text, "%s::", name ?: "(anonymous namespace)");
        } else if (strcmp(string_of(target, DW_AT_name) ?: "", "operator()") == 0 &&
                   (dwarf_tag(&child) == DW_TAG_structure_type ||
                    dwarf_tag(&child) == DW_TAG_class_type)) {
            ucsd_text_add(text, "{lambda}::");
        }
    }
}

static const char *function_name(dw_t *dw, Dwarf_Die *function)
{
    const char *linkage =
        string_of(function, DW_AT_linkage_name) ?: string_of(function, DW_AT_MIPS_linkage_name);
    const char *plain = string_of(function, DW_AT_name);
    char scopes[SCOPES_SIZE];

    if (plain == NULL || (linkage != NULL && ucsd_is_mangled(linkage))) {
        return linkage;
    }
    if (linkage != NULL) {
        return plain; /* the other is an assembler name, such as glibc's __GI_raise */
    }

    Dwarf_Die declaration = declaration_of(*function);
    void **name = ucsd_table_slot(&dw->names, &dw->arena, &declaration.addr, sizeof(void *));
    if (*name == NULL) {
        ucsd_text_t text = ucsd_text_init(scopes, sizeof(scopes));

        add_scopes(&text, &declaration);
        *name = ucsd_strf(&dw->arena, "%s%s", scopes, plain);
    }
    return *name;
}

static const char *full_path(ucsd_dw_unit_t *unit, const char *file, ucsd_arena_t *arena)
{
    const char *directory = string_of(&unit->die, DW_AT_comp_dir);

    if (file == NULL || file[0] == '/' || directory == NULL ||
        (ucsd_starts_with(file, directory) && file[strlen(directory)] == '/')) {
        return file;
    }
    return ucsd_strf(arena, "%s/%s", directory, file);
}

static ucsd_location_t line_at(ucsd_dw_unit_t *unit, uint64_t address, ucsd_arena_t *arena)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;

    if (row == NULL || dwarf_lineno(row, &line) != 0) {
        return (ucsd_location_t){0};
    }
    return (ucsd_location_t){NULL, full_path(unit, dwarf_linesrc(row, NULL, NULL), arena),
                             (unsigned)line};
}

static ucsd_location_t call_site(ucsd_dw_unit_t *unit, Dwarf_Die *inlined, ucsd_arena_t *arena)
{
    Dwarf_Files *files;
    Dwarf_Word file;
    Dwarf_Word line;

    if (!number_of(inlined, DW_AT_call_file, &file) ||
        !number_of(inlined, DW_AT_call_line, &line) ||
        dwarf_getsrcfiles(&unit->die, &files, NULL) != 0) {
        return (ucsd_location_t){0};
    }
    return (ucsd_location_t){NULL, full_path(unit, dwarf_filesrc(files, file, NULL, NULL), arena),
                             (unsigned)line};
}

static bool dw_lookup(void *state, uint64_t address, ucsd_arena_t *arena, ucsd_lookup_t *result)
{
    dw_t *dw = state;
    ucsd_dw_unit_t *unit = ucsd_dw_find_unit(&dw->index, address);
    Dwarf_Die chain[UCSD_INLINES_MAX];

    if (unit == NULL) {
        return true;
    }

    size_t depth = ucsd_dw_find_function(unit, address, &chain[0]);
    while (depth > 0 && depth < UCSD_INLINES_MAX &&
           ucsd_dw_find_inlined(&dw->index, &chain[depth - 1], address, &chain[depth])) {
        depth++;
    }

    result->may_improve = dw->lacks_common || unit->lacks_split_part;
    result->count = UCSD_MAX(depth, 1U);
    result->locations[0] = line_at(unit, address, arena);
    for (size_t i = 0; i < depth; i++) {
        if (i > 0) {
            result->locations[i] = call_site(unit, &chain[depth - i], arena);
        }
        result->locations[i].function = function_name(dw, &chain[depth - 1 - i]);
    }
    return result->locations[0].file != NULL;
}

const ucsd_backend_t ucsd_backend_dw = {dw_open, dw_lookup, dw_close};
