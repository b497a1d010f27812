#include "unwind/functions.h"

#include "base/sys.h"
#include "base/text.h"
#include "unwind/eh_frame.h"

typedef struct {
    ucsd_module_t *module;
    ucsd_vector_t code;      /* ucsd_range_t: everything executable */
    ucsd_vector_t functions; /* ucsd_function_t */
    ucsd_vector_t labels;    /* ucsd_function_t: symbols without a size, as assembly leaves them */
} builder_t;

static void add_symbol(builder_t *builder, const Elf64_Sym *symbol, uint64_t names)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    uint64_t start = builder->module->bias + symbol->st_value;
    ucsd_function_t function = {.code = {start, start + symbol->st_size},
                                .name = names + symbol->st_name,
                                .flags = UCSD_FUNCTION_SYMBOL,
                                .is_global = ELF64_ST_BIND(symbol->st_info) != STB_LOCAL};

    if ((type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && function.is_global)) &&
        symbol->st_shndx != SHN_UNDEF && ucsd_module_has_code_at(builder->module, start)) {
        ucsd_vector_push(symbol->st_size > 0 ? &builder->functions : &builder->labels, &function);
    }
}

static void add_symbols(builder_t *builder, const ucsd_image_t *image, const Elf64_Shdr *table)
{
    Elf64_Sym symbols[64];
    Elf64_Shdr names;

    if (!ucsd_image_section(image, table->sh_link, &names)) {
        return;
    }
    for (uint64_t done = 0; done < table->sh_size; done += sizeof(symbols)) {
        size_t size = UCSD_MIN(sizeof(symbols), table->sh_size - done);

        if (!ucsd_image_read(image, table->sh_offset + done, symbols, size)) {
            return;
        }
        for (size_t i = 0; i < size / sizeof(*symbols); i++) {
            add_symbol(builder, &symbols[i], names.sh_offset);
        }
    }
}

static void add_sections(builder_t *builder)
{
    ucsd_image_t image;
    Elf64_Shdr section;
    char name[16];

    bool has_sections = ucsd_module_open_image(builder->module, &image);
    for (unsigned i = 0; has_sections && ucsd_image_section(&image, i, &section); i++) {
        uint64_t start = builder->module->bias + section.sh_addr;
        ucsd_function_t whole = {.code = {start, start + section.sh_size},
                                 .flags = UCSD_FUNCTION_PLT};

        if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM) {
            add_symbols(builder, &image, &section);
        } else if ((section.sh_flags & SHF_EXECINSTR) != 0 && section.sh_size > 0) {
            ucsd_vector_push(&builder->code, &whole.code);
            ucsd_image_section_name(&image, &section, name, sizeof(name));
            if (ucsd_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0) {
                ucsd_vector_push(&builder->functions, &whole);
            }
        }
    }
    ucsd_close(image.fd);

    if (builder->code.count == 0) {
        for (size_t i = 0; i < UCSD_MODULE_CODE_MAX; i++) {
            ucsd_vector_push(&builder->code, &builder->module->code[i]);
        }
    }
    ucsd_vector_sort(&builder->code, ucsd_compare_keys);
}

static void add_fdes(builder_t *builder)
{
    UCSD_SCOPED_VECTOR(fdes, ucsd_fde_t);

    ucsd_fde_list(builder->module, &fdes);
    for (size_t i = 0; i < fdes.count; i++) {
        const ucsd_fde_t *fde = ucsd_vector_at(&fdes, i);
        ucsd_vector_push(&builder->functions,
                         &(ucsd_function_t){.code = fde->code, .flags = UCSD_FUNCTION_CFI});
    }
    builder->functions.is_incomplete |= fdes.is_incomplete;
}

/* By start; among equals the longest, then a global name, comes first and so wins. */
static int compare_functions(const void *left, const void *right)
{
    const ucsd_function_t *a = left;
    const ucsd_function_t *b = right;

    return UCSD_COMPARE(a->code.start, b->code.start)   ?: UCSD_COMPARE(b->code.end, a->code.end)
           ?: UCSD_COMPARE(b->is_global, a->is_global) ?: UCSD_COMPARE(a->name, b->name);
}

static void absorb(ucsd_function_t *function, const ucsd_function_t *alias)
{
    function->name = function->name != 0 ? function->name : alias->name;
    function->flags |= alias->flags;
    function->is_global |= alias->is_global;
}

static void sort_and_merge(ucsd_vector_t *vector)
{
    ucsd_function_t *functions = vector->items;
    size_t kept = 0;

    ucsd_vector_sort(vector, compare_functions);
    for (size_t i = 0; i < vector->count; i++) {
        ucsd_function_t *last = kept > 0 ? &functions[kept - 1] : NULL;

        if (last != NULL && functions[i].code.start == last->code.start) {
            absorb(last, &functions[i]);
        } else if (last == NULL || functions[i].code.end > last->code.end) {
            if (last != NULL) {
                last->code.end = UCSD_MIN(last->code.end, functions[i].code.start);
            }
            functions[kept++] = functions[i];
        }
    }
    vector->count = kept;
}

static void find_gaps(const builder_t *builder, ucsd_vector_t *gaps)
{
    const ucsd_function_t *functions = builder->functions.items;
    size_t next = 0;

    for (size_t i = 0; i < builder->code.count; i++) {
        ucsd_range_t rest = *(ucsd_range_t *)ucsd_vector_at(&builder->code, i);

        for (; next < builder->functions.count && functions[next].code.start < rest.end; next++) {
            if (functions[next].code.start > rest.start) {
                ucsd_vector_push(gaps, &(ucsd_range_t){rest.start, functions[next].code.start});
            }
            rest.start = UCSD_MAX(rest.start, functions[next].code.end);
        }
        if (rest.start < rest.end) {
            ucsd_vector_push(gaps, &rest);
        }
    }
}

static void add_discovered(builder_t *builder)
{
    UCSD_SCOPED_VECTOR(gaps, ucsd_range_t);
    UCSD_SCOPED_VECTOR(entries, uint64_t);
    UCSD_SCOPED_VECTOR(found, ucsd_range_t);

    find_gaps(builder, &gaps);
    for (size_t i = 0; i < builder->labels.count; i++) {
        ucsd_vector_push(&entries, ucsd_vector_at(&builder->labels, i));
    }
    ucsd_vector_sort(&entries, ucsd_compare_keys);
    ucsd_arch_discover(builder->module, &gaps, &entries, &found);
    for (size_t i = 0; i < found.count; i++) {
        ucsd_function_t function = {.code = *(ucsd_range_t *)ucsd_vector_at(&found, i),
                                    .flags = UCSD_FUNCTION_DISCOVERED};
        ucsd_vector_push(&builder->functions, &function);
    }
    builder->functions.is_incomplete |=
        gaps.is_incomplete || entries.is_incomplete || found.is_incomplete;
}

static void apply_labels(builder_t *builder)
{
    for (size_t i = 0; i < builder->labels.count; i++) {
        const ucsd_function_t *label = ucsd_vector_at(&builder->labels, i);
        ucsd_function_t *function = ucsd_vector_search(&builder->functions, label->code.start);

        if (function != NULL && function->code.start == label->code.start) {
            absorb(function, label);
        }
    }
}

static ucsd_function_table_t *build_table(ucsd_module_t *module)
{
    ucsd_arena_t *arena = &module->space->arena;
    builder_t builder = {module, UCSD_VECTOR_OF(ucsd_range_t), UCSD_VECTOR_OF(ucsd_function_t),
                         UCSD_VECTOR_OF(ucsd_function_t)};

    add_sections(&builder);
    add_fdes(&builder);
    sort_and_merge(&builder.functions);
    add_discovered(&builder);
    sort_and_merge(&builder.functions);
    apply_labels(&builder);

    ucsd_function_table_t table = {.count = builder.functions.count};
    bool lacked_memory = builder.code.is_incomplete || builder.functions.is_incomplete ||
                         builder.labels.is_incomplete;

    /* A table with holes would give wrong bounds for as long as it is kept. */
    if (!lacked_memory && ucsd_module_is_loaded(module)) {
        table.functions =
            ucsd_arena_copy(arena, builder.functions.items, table.count * sizeof(ucsd_function_t));
    }
    ucsd_vector_release(&builder.code);
    ucsd_vector_release(&builder.functions);
    ucsd_vector_release(&builder.labels);
    return table.functions != NULL ? ucsd_arena_copy(arena, &table, sizeof(table)) : NULL;
}

ucsd_function_table_t *ucsd_function_table(ucsd_module_t *module)
{
    ucsd_function_table_t *table = UCSD_LOAD(module->functions);

    /* Threads that race each build one, because a signal handler must not wait for another. */
    if (table == NULL && ucsd_module_is_loaded(module)) {
        ucsd_function_table_t *built = build_table(module);
        table = UCSD_SWAP_IF(module->functions, table, built) ? built : table;
    }
    return table;
}

ucsd_function_t *ucsd_function_in(const ucsd_function_table_t *table, uint64_t address)
{
    ucsd_function_t *function =
        table != NULL ? ucsd_search(table->functions, table->count, sizeof(*function), address)
                      : NULL;

    return function != NULL && address < function->code.end ? function : NULL;
}

ucsd_function_t *ucsd_function_at(ucsd_module_t *module, uint64_t address)
{
    return module != NULL ? ucsd_function_in(ucsd_function_table(module), address) : NULL;
}

static ucs_status_t describe(ucsd_module_t *module, uint64_t address, uint64_t origin,
                             ucsd_function_info_t *info)
{
    const ucsd_function_t *function = ucsd_function_at(module, address);

    if (function == NULL) {
        return UCS_ERR_NO_ELEM;
    }
    *info = (ucsd_function_info_t){function->code.start - origin, function->code.end - origin,
                                   module->id, function->flags};
    return UCS_OK;
}

UCSD_EXPORT ucs_status_t ucsd_function_find(ucsd_space_t *space, uint64_t address,
                                            ucsd_function_info_t *info)
{
    UCSD_KEEP_ERRNO();

    return describe(ucsd_module_at(space, address), address, 0, info);
}

UCSD_EXPORT ucs_status_t ucsd_function_find_normalized(ucsd_space_t *space, ucsd_normalized_ip_t ip,
                                                       ucsd_function_info_t *info)
{
    UCSD_KEEP_ERRNO();
    ucsd_module_t *module = ucsd_module_by_id(space, ip.module_id);

    return module != NULL ? describe(module, module->bias + ip.offset, module->bias, info)
                          : UCS_ERR_NO_ELEM;
}

UCSD_EXPORT ucs_status_t ucsd_function_name(ucsd_space_t *space, uint64_t address, char *name,
                                            size_t size, uint64_t *offset_p)
{
    UCSD_KEEP_ERRNO();
    ucsd_module_t *module = ucsd_module_at(space, address);
    const ucsd_function_t *function = ucsd_function_at(module, address);
    ucsd_image_t image = {.fd = -1};
    ucs_status_t status = UCS_ERR_NO_ELEM;

    if (size == 0) {
        return UCS_ERR_BUFFER_TOO_SMALL;
    }
    name[0] = '\0';
    if (function != NULL && function->name != 0 && ucsd_module_open_image(module, &image)) {
        bool is_whole = ucsd_image_string(&image, function->name, name, size);
        status = is_whole ? UCS_OK : UCS_ERR_BUFFER_TOO_SMALL;
        if (offset_p != NULL) {
            *offset_p = address - function->code.start;
        }
    }
    ucsd_close(image.fd);
    return status;
}
