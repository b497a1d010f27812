#include "capture/python/exports.h"

#include "base/text.h"
#include "symbols/elf_file.h"
#include "symbols/elf_symbols.h"

#define EVALUATOR_NAME "_PyEval_EvalFrameDefault"

typedef struct {
    ucsd_range_t range;
    bool is_pythons;
} function_t;

static void note_export(ucsd_py_exports_t *exports, const char *name, ucsd_range_t range)
{
    if (strcmp(name, "Py_GetVersion") == 0) {
        exports->is_interpreter = true;
    } else if (strcmp(name, "_PyRuntime") == 0) {
        exports->runtime = range.start;
    } else if (strcmp(name, "PyCode_Type") == 0) {
        exports->code_type = range.start;
    } else if (strcmp(name, "Py_Version") == 0) {
        exports->version = range.start;
    } else if (strcmp(name, EVALUATOR_NAME) == 0) {
        exports->evaluator = range;
    } else if (strcmp(name, "PyCMethod_New") == 0) {
        exports->minor = UCSD_MAX(exports->minor, 9U);
    } else if (strcmp(name, "Py_NewRef") == 0) {
        exports->minor = 10;
    }
}

static ucsd_range_t range_of(const ucsd_module_t *module, const GElf_Sym *symbol)
{
    uint64_t start = module->bias + symbol->st_value;

    return (ucsd_range_t){start, start + symbol->st_size};
}

static ucsd_py_exports_t read_table(const ucsd_module_t *module, ucsd_elf_symbols_t symbols)
{
    ucsd_py_exports_t exports = {0};

    while (ucsd_elf_symbols_next(&symbols)) {
        note_export(&exports, symbols.name, range_of(module, &symbols.symbol));
    }
    return exports;
}

static bool open_module(const ucsd_module_t *module, ucsd_elf_file_t *file)
{
    return ucsd_elf_file_open(file, module->space->ops->open_file(module->space, module),
                              module->path);
}

ucsd_py_exports_t ucsd_py_read_exports(const ucsd_module_t *module)
{
    UCSD_AUTO(ucsd_elf_file_close) ucsd_elf_file_t file = {0};
    ucsd_elf_symbols_t symbols;

    return open_module(module, &file) && ucsd_elf_symbols_open(&symbols, file.elf, SHT_DYNSYM)
               ? read_table(module, symbols)
               : (ucsd_py_exports_t){0};
}

static int by_address(const void *left, const void *right)
{
    return UCSD_COMPARE(((const function_t *)left)->range.start,
                        ((const function_t *)right)->range.start);
}

/*
 * The linker keeps an archive's code together, and Python names all that is not static Py or _Py.
 * So its code is wherever such names follow each other.
 */
static ucsd_list_t find_code(const ucsd_module_t *module, ucsd_elf_symbols_t symbols,
                             ucsd_arena_t *arena)
{
    static const char *const prefixes[] = {"Py", "_Py", NULL};
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t scratch = {0};
    ucsd_list_t functions = {0};
    ucsd_list_t code = {0};
    ucsd_range_t *run = NULL;

    while (ucsd_elf_symbols_next(&symbols)) {
        bool is_pythons = ucsd_starts_with_one_of(symbols.name, prefixes);

        if (GELF_ST_TYPE(symbols.symbol.st_info) == STT_FUNC &&
            (is_pythons || GELF_ST_BIND(symbols.symbol.st_info) != STB_LOCAL)) {
            function_t *function = UCSD_NEW(&scratch, function_t);

            *function = (function_t){range_of(module, &symbols.symbol), is_pythons};
            ucsd_list_add(&functions, &scratch, function);
        }
    }
    ucsd_list_sort(&functions, by_address);
    UCSD_FOR_EACH (const function_t, function, &functions) {
        if (!function->is_pythons) {
            run = NULL;
        } else if (run != NULL) {
            run->end = function->range.end;
        } else {
            run = UCSD_NEW(arena, ucsd_range_t);
            *run = function->range;
            ucsd_list_add(&code, arena, run);
        }
    }
    return code;
}

/*
 * From 3.10 on the runtime has a section of its own, and 3.9 is known only if it is exported. The
 * full table of symbols is not searched: it may be large, and the process is being held.
 */
static bool embeds_python(const ucsd_elf_file_t *file)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) != NULL;) {
        const char *name = ucsd_elf_file_section_name(file, section, &header);
        const Elf_Data *names = strcmp(name, ".dynstr") == 0 ? elf_getdata(section, NULL) : NULL;

        if (strcmp(name, ".PyRuntime") == 0 ||
            (names != NULL && names->d_buf != NULL &&
             memmem(names->d_buf, names->d_size, EVALUATOR_NAME, strlen(EVALUATOR_NAME)) != NULL)) {
            return true;
        }
    }
    return false;
}

ucsd_py_exports_t ucsd_py_read_embedded(const ucsd_module_t *module, ucsd_arena_t *arena)
{
    UCSD_AUTO(ucsd_elf_file_close) ucsd_elf_file_t file = {0};
    ucsd_elf_symbols_t symbols;

    if (!open_module(module, &file) || !embeds_python(&file) ||
        !(ucsd_elf_symbols_open(&symbols, file.elf, SHT_SYMTAB) ||
          ucsd_elf_symbols_open(&symbols, file.elf, SHT_DYNSYM))) {
        return (ucsd_py_exports_t){0};
    }

    ucsd_py_exports_t exports = read_table(module, symbols);
    exports.code = find_code(module, symbols, arena);
    return exports;
}
