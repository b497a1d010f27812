#include "capture/values/scope.h"

#include "capture/values/location.h"
#include "capture/values/object.h"
#include "symbols/binary.h"
#include "unwind/module.h"

#define NESTING_MAX 8

const char *ucsd_die_linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute))
               ?: dwarf_formstring(dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute))
               ?: dwarf_diename(die);
}

static bool is_fortran(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));

    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

/* gcc promises to have described a function's calls only if it has tracked its variables. */
static bool is_optimized_by_gcc(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    const char *producer = dwarf_formstring(
        dwarf_attr(dwarf_diecu(function, &unit, NULL, NULL), DW_AT_producer, &attribute));

    return ucsd_starts_with(producer ?: "", "GNU ") &&
           (dwarf_hasattr(function, DW_AT_call_all_calls) ||
            dwarf_hasattr(function, DW_AT_GNU_all_call_sites));
}

static void enter_blocks(ucsd_scope_t *scope)
{
    for (size_t depth = 0; depth < scope->block_count && depth + 1 < UCSD_BLOCKS_MAX; depth++) {
        UCSD_FOR_EACH_CHILD (child, &scope->blocks[depth], scope) {
            if (dwarf_tag(child) == DW_TAG_lexical_block &&
                dwarf_haspc(child, scope->frame->offset) == 1) {
                scope->blocks[scope->block_count++] = *child;
                break;
            }
        }
    }
}

static bool is_in_prologue(ucsd_scope_t *scope)
{
    Dwarf_Addr *ends = NULL;
    Dwarf_Addr entry;

    /* A calling frame has made its call, so it has a frame. */
    if (scope->frame->method != UCSD_METHOD_CONTEXT ||
        dwarf_entrypc(&scope->function, &entry) != 0) {
        return false;
    }

    int count = dwarf_entry_breakpoints(&scope->function, &ends);
    bool is_before = count > 0 && scope->frame->offset >= entry && scope->frame->offset < ends[0];
    if (count > 0) {
        free(ends);
    }
    return is_before;
}

bool ucsd_scope_open(ucsd_scope_t *scope, ucsd_reading_t *reading, const ucsd_frame_t *frame)
{
    if (frame->regs == NULL || frame->module == NULL || frame->kind != UCSD_FRAME_NATIVE) {
        return false;
    }

    const ucsd_module_t *module = ucsd_module_at(reading->space, frame->ip - 1);
    ucsd_binary_t *binary = ucsd_resolver_binary(reading->resolver, frame->module);
    ucsd_dw_index_t *index = binary != NULL ? ucsd_binary_variables(binary) : NULL;
    ucsd_dw_unit_t *unit = index != NULL ? ucsd_dw_find_unit(index, frame->offset) : NULL;

    *scope = (ucsd_scope_t){.reading = reading, .frame = frame, .block_count = 1};
    if (module == NULL || unit == NULL ||
        !ucsd_dw_find_function(unit, frame->offset, &scope->function)) {
        return false;
    }

    /* Each frame that follows at the same address is one inlined call further out. */
    scope->blocks[0] = scope->function;
    for (const ucsd_frame_t *outer = frame; outer->is_inlined; outer++) {
        Dwarf_Die caller = scope->blocks[0];

        if (!ucsd_dw_find_inlined(index, &caller, frame->offset, &scope->blocks[0])) {
            return false;
        }
    }
    scope->bias = module->bias;
    scope->is_fortran = is_fortran(&scope->function);
    scope->is_optimized_by_gcc = is_optimized_by_gcc(&scope->function);
    scope->is_in_prologue = is_in_prologue(scope);
    enter_blocks(scope);

    /* The `main` that calls a Fortran program is the compiler's. */
    return !scope->is_fortran || strcmp(dwarf_diename(&scope->blocks[0]) ?: "", "main") != 0;
}

/* Without optimization a local has its place from the start, and holds garbage until its line. */
static bool is_declared(const ucsd_scope_t *scope, Dwarf_Die *variable, size_t depth)
{
    int line = 0;

    if (scope->is_fortran || dwarf_tag(variable) != DW_TAG_variable ||
        dwarf_decl_line(variable, &line) != 0) {
        return true;
    }

    /* A loop of one line declares its counter on that line, in a block of its own. */
    return (unsigned)line < scope->frame->line ||
           ((unsigned)line == scope->frame->line && depth > 0);
}

/* Compilers add variables of their own. gfortran marks so the arguments that have descriptors. */
static bool is_from_source(const ucsd_scope_t *scope, Dwarf_Die *variable)
{
    const char *name = dwarf_diename(variable);

    if (name == NULL || !ucsd_die_flag(variable, DW_AT_artificial)) {
        return name != NULL;
    }
    if (scope->is_fortran) {
        return dwarf_tag(variable) == DW_TAG_formal_parameter && name[0] != '_' &&
               strchr(name, '.') == NULL;
    }
    return strcmp(name, "this") == 0;
}

static void list_block(ucsd_scope_t *scope, Dwarf_Die *block, int tag, size_t depth,
                       ucsd_table_t *names, ucsd_list_t *variables)
{
    ucsd_arena_t *arena = scope->reading->arena;

    UCSD_FOR_EACH_CHILD (child, block, scope) {
        if (dwarf_tag(child) == tag && is_from_source(scope, child) &&
            !dwarf_hasattr(child, DW_AT_declaration) && is_declared(scope, child, depth) &&
            ucsd_table_add(names, arena, dwarf_diename(child), strlen(dwarf_diename(child)))) {
            ucsd_list_add(variables, arena,
                          ucsd_checked(ucsd_arena_copy(arena, child, sizeof(*child))));
        }
    }
}

/* A copy of an inline function may leave out the variables that it has no place for. */
static void list_block_and_origin(ucsd_scope_t *scope, int tag, size_t depth, ucsd_table_t *names,
                                  ucsd_list_t *variables)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;

    list_block(scope, &scope->blocks[depth], tag, depth, names, variables);
    if (dwarf_formref_die(dwarf_attr(&scope->blocks[depth], DW_AT_abstract_origin, &attribute),
                          &origin) != NULL) {
        list_block(scope, &origin, tag, depth, names, variables);
    }
}

/* In the order of the source, which gcc reverses for the arguments of an inlined call. */
static int by_declaration(const void *left, const void *right)
{
    Dwarf_Die origins[] = {*(const Dwarf_Die *)left, *(const Dwarf_Die *)right};

    for (size_t i = 0; i < UCSD_COUNT(origins); i++) {
        ucsd_die_reference(&origins[i], DW_AT_abstract_origin, &origins[i]);
    }
    return UCSD_COMPARE((uintptr_t)origins[0].addr, (uintptr_t)origins[1].addr);
}

ucsd_list_t ucsd_scope_list(ucsd_scope_t *scope)
{
    ucsd_list_t variables = {0};
    ucsd_table_t arguments = {0};
    ucsd_table_t locals = {0};

    list_block_and_origin(scope, DW_TAG_formal_parameter, 0, &arguments, &variables);
    ucsd_list_sort(&variables, by_declaration);

    /* Innermost first, since a name there hides the same one further out. */
    for (size_t depth = scope->block_count; depth-- > 0;) {
        list_block_and_origin(scope, DW_TAG_variable, depth, &locals, &variables);
    }
    return variables;
}

ucsd_object_t ucsd_scope_read(ucsd_scope_t *scope, Dwarf_Die *variable)
{
    ucsd_object_t object = ucsd_locate_variable(scope, variable);

    object.type = ucsd_type_of(variable);
    return ucsd_object_follow_reference(scope, &object);
}

static bool find_in(ucsd_scope_t *scope, Dwarf_Die *parent, const char *name, int nesting,
                    Dwarf_Die *found)
{
    bool has_declaration = false;
    Dwarf_Die module;

    UCSD_FOR_EACH_CHILD (child, parent, scope) {
        int tag = dwarf_tag(child);
        bool is_anonymous = tag == DW_TAG_namespace && dwarf_diename(child) == NULL;

        if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter || tag == DW_TAG_constant) &&
            ucsd_scope_same_name(scope, dwarf_diename(child), name) &&
            !(dwarf_hasattr(child, DW_AT_specification) && !has_declaration)) {
            *found = *child;
            has_declaration = true;
            if (!dwarf_hasattr(child, DW_AT_declaration)) {
                return true;
            }
        } else if (nesting == NESTING_MAX || has_declaration) {
            continue;
        } else if ((is_anonymous || tag == DW_TAG_common_block) &&
                   find_in(scope, child, name, nesting + 1, found)) {
            return true;
        } else if (scope->is_fortran && tag == DW_TAG_imported_module &&
                   ucsd_die_reference(child, DW_AT_import, &module)) {
            has_declaration = find_in(scope, &module, name, nesting + 1, found);
        } else if (scope->is_fortran && tag == DW_TAG_imported_declaration &&
                   ucsd_die_reference(child, DW_AT_import, &module) &&
                   ucsd_scope_same_name(scope, dwarf_diename(child) ?: dwarf_diename(&module),
                                        name)) {
            *found = module;
            has_declaration = true;
        }
    }
    return has_declaration;
}

static bool find_local(ucsd_scope_t *scope, const char *name, Dwarf_Die *found)
{
    Dwarf_Die origin;

    for (size_t depth = scope->block_count; depth-- > 0;) {
        Dwarf_Die *block = &scope->blocks[depth];
        int line = 0;

        if ((find_in(scope, block, name, 0, found) ||
             (ucsd_die_reference(block, DW_AT_abstract_origin, &origin) &&
              find_in(scope, &origin, name, 0, found))) &&
            (scope->is_fortran || dwarf_decl_line(found, &line) != 0 ||
             dwarf_tag(found) != DW_TAG_variable || (unsigned)line <= scope->frame->line)) {
            return true;
        }
    }
    return false;
}

/* The module, namespaces and unit around the function, and a Fortran procedure's host module. */
static bool find_outside(ucsd_scope_t *scope, const char *name, Dwarf_Die *found)
{
    Dwarf_Die declaration = scope->blocks[0];
    Dwarf_Die *parents = NULL;
    bool is_found = false;

    ucsd_die_reference(&declaration, DW_AT_abstract_origin, &declaration);
    ucsd_die_reference(&declaration, DW_AT_specification, &declaration);

    int count = dwarf_getscopes_die(&declaration, &parents);
    for (int i = 1; i < count && !is_found; i++) {
        is_found = find_in(scope, &parents[i], name, 0, found);

        /* Those of an enclosing function lie in another frame. */
        if (is_found && dwarf_tag(&parents[i]) == DW_TAG_subprogram) {
            is_found = false;
            break;
        }
    }
    if (count > 0) {
        free(parents);
    }
    return is_found;
}

bool ucsd_scope_find(ucsd_scope_t *scope, const char *name, ucsd_object_t *object)
{
    Dwarf_Die variable;

    if (find_local(scope, name, &variable)) {
        *object = ucsd_scope_read(scope, &variable);
        return true;
    }
    if (!scope->is_fortran && find_local(scope, "this", &variable)) {
        ucsd_object_t pointer = ucsd_scope_read(scope, &variable);
        ucsd_object_t self = ucsd_object_target(scope, &pointer);

        if (ucsd_object_member(scope, &self, name, object)) {
            return true;
        }
    }
    if (find_outside(scope, name, &variable)) {
        *object = ucsd_scope_read(scope, &variable);
        return true;
    }
    return false;
}
