/* What the symbols of a file say of an interpreter in it. */
#ifndef UCSD_CAPTURE_PYTHON_EXPORTS_H
#define UCSD_CAPTURE_PYTHON_EXPORTS_H

#include "unwind/module.h"
#include "util/list.h"

/** Even a stripped interpreter exports these. */
typedef struct {
    bool is_interpreter;
    uint64_t runtime, code_type, version;
    ucsd_range_t evaluator;
    unsigned minor;   /* before 3.11, by the functions that each version added */
    ucsd_list_t code; /* ucsd_range_t: what is the interpreter's, in a program that embeds it */
} ucsd_py_exports_t;

ucsd_py_exports_t ucsd_py_read_exports(const ucsd_module_t *module);

/** The same for a program that may have linked libpython.a. That is quick for any other. */
ucsd_py_exports_t ucsd_py_read_embedded(const ucsd_module_t *module, ucsd_arena_t *arena);

#endif
