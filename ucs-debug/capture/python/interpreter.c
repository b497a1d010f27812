#include "capture/python/interpreter.h"

#include "capture/python/exports.h"
#include "model/libraries.h"

#define PUBLISHED_COOKIE "xdebugpy"

static bool choose_layout(ucsd_python_t *python, const ucsd_py_exports_t *exports)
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

static bool adopt(ucsd_python_t *python, ucsd_record_t *record, const char *path,
                  const ucsd_py_exports_t *exports)
{
    if (!choose_layout(python, exports)) {
        ucsd_record_note(record,
                         "No Python frames for %s: only those of CPython 3.9 to 3.14 with the GIL "
                         "can be read",
                         path);
        return false;
    }
    python->runtime = exports->runtime;
    python->code_type = exports->code_type;
    python->evaluator = exports->evaluator;
    python->embedded_code = exports->code;
    return true;
}

bool ucsd_python_find(ucsd_python_t *python, ucsd_record_t *record, ucsd_space_t *space)
{
    bool is_past_program = false;

    *python = (ucsd_python_t){.space = space, .arena = &record->arena};
    for (size_t i = 0; i < record->mappings->count; i++) {
        const ucsd_kept_mapping_t *mapping = ucsd_vector_at(record->mappings, i);
        bool is_named = ucsd_is_interpreter(mapping->path);

        if (mapping->range.start != mapping->image_start || (is_past_program && !is_named)) {
            continue;
        }

        /* The program's file is the lowest that is mapped. */
        const ucsd_module_t *module = ucsd_module_at(space, mapping->image_start);
        if (module == NULL) {
            continue;
        }
        is_past_program = true;

        ucsd_py_exports_t exports =
            is_named ? ucsd_py_read_exports(module) : ucsd_py_read_embedded(module, python->arena);
        if (!exports.is_interpreter) {
            continue;
        }
        if (!adopt(python, record, mapping->path, &exports)) {
            return false;
        }

        /* An extension may have brought in a second copy, which is never started. */
        if (ucsd_py_word(python, python->runtime + python->layout.runtime_interpreters) != 0) {
            return true;
        }
    }
    return false;
}
