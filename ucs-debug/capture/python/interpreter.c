#include "capture/python/interpreter.h"

#include "model/libraries.h"
#include "symbols/elf_file.h"
#include "symbols/elf_symbols.h"
#include "unwind/module.h"

#define PUBLISHED_COOKIE "xdebugpy"

/* What even a stripped interpreter exports. */
typedef struct {
    bool is_interpreter;
    uint64_t runtime, code_type, version;
    ucsd_range_t evaluator;
    unsigned minor; /* before 3.11, by the functions that each version added */
} exports_t;

static void note_export(exports_t *exports, const char *name, ucsd_range_t range)
{
    if (strcmp(name, "Py_GetVersion") == 0) {
        exports->is_interpreter = true;
    } else if (strcmp(name, "_PyRuntime") == 0) {
        exports->runtime = range.start;
    } else if (strcmp(name, "PyCode_Type") == 0) {
        exports->code_type = range.start;
    } else if (strcmp(name, "Py_Version") == 0) {
        exports->version = range.start;
    } else if (strcmp(name, "_PyEval_EvalFrameDefault") == 0) {
        exports->evaluator = range;
    } else if (strcmp(name, "PyCMethod_New") == 0) {
        exports->minor = UCSD_MAX(exports->minor, 9U);
    } else if (strcmp(name, "Py_NewRef") == 0) {
        exports->minor = 10;
    }
}

static exports_t read_exports(const ucsd_module_t *module)
{
    UCSD_AUTO(ucsd_elf_file_close) ucsd_elf_file_t file = {0};
    ucsd_elf_symbols_t symbols;
    exports_t exports = {0};

    if (!ucsd_elf_file_open(&file, module->space->ops->open_file(module->space, module),
                            module->path) ||
        !ucsd_elf_symbols_open(&symbols, file.elf, SHT_DYNSYM)) {
        return exports;
    }
    while (ucsd_elf_symbols_next(&symbols)) {
        uint64_t start = module->bias + symbols.symbol.st_value;

        note_export(&exports, symbols.name, (ucsd_range_t){start, start + symbols.symbol.st_size});
    }
    return exports;
}

static bool choose_layout(ucsd_python_t *python, const exports_t *exports)
{
    uint64_t published[UCSD_PY_PUBLISHED_WORDS];
    unsigned minor = exports->version != 0
                         ? (unsigned)(ucsd_py_word(python, exports->version) >> 16) & 0xff
                         : exports->minor;
    const ucsd_py_layout_t *layout = ucsd_py_layout(minor);

    if (layout == NULL || exports->runtime == 0) {
        return false;
    }
    python->layout = *layout;
    if (minor < 13) {
        return true;
    }

    /* The third word marks a free-threaded build, whose objects start differently. */
    if (!ucsd_space_get(python->space, exports->runtime, published, sizeof(published)) ||
        memcmp(published, PUBLISHED_COOKIE, strlen(PUBLISHED_COOKIE)) != 0 || published[2] != 0) {
        return false;
    }
    ucsd_py_layout_adopt(&python->layout, published);
    return true;
}

bool ucsd_python_find(ucsd_python_t *python, ucsd_record_t *record, ucsd_space_t *space)
{
    *python = (ucsd_python_t){.space = space, .arena = &record->arena};
    for (size_t i = 0; i < record->mappings->count; i++) {
        const ucsd_kept_mapping_t *mapping = ucsd_vector_at(record->mappings, i);

        if (mapping->range.start != mapping->image_start || !ucsd_is_interpreter(mapping->path)) {
            continue;
        }

        const ucsd_module_t *module = ucsd_module_at(space, mapping->image_start);
        exports_t exports = module != NULL ? read_exports(module) : (exports_t){0};
        if (!exports.is_interpreter) {
            continue;
        }
        if (!choose_layout(python, &exports)) {
            ucsd_record_note(record,
                             "No Python frames for %s: only those of CPython 3.9 to 3.14 with the "
                             "GIL can be read",
                             mapping->path);
            return false;
        }
        python->runtime = exports.runtime;
        python->code_type = exports.code_type;
        python->evaluator = exports.evaluator;

        /* An extension may have brought in a second copy, which is never started. */
        if (ucsd_py_word(python, python->runtime + python->layout.runtime_interpreters) != 0) {
            return true;
        }
    }
    return false;
}
