/* Python's built-in objects as text. All results are in the interpreter's arena. */
#ifndef UCSD_CAPTURE_PYTHON_OBJECTS_H
#define UCSD_CAPTURE_PYTHON_OBJECTS_H

#include "capture/python/interpreter.h"

/** A str in UTF-8, cut with "..." after @a limit characters; NULL for anything else. */
const char *ucsd_py_string(const ucsd_python_t *python, uint64_t object, size_t limit);

/** The name of its class, or "". */
const char *ucsd_py_class_name(const ucsd_python_t *python, uint64_t object);

/** Whether its class is, or descends from, the one called @a name. */
bool ucsd_py_is_instance(const ucsd_python_t *python, uint64_t object, const char *name);

/** The number of items of a tuple, a list or a dict, or of bytes. */
uint64_t ucsd_py_size(const ucsd_python_t *python, uint64_t object);

/** 0 past the end. */
uint64_t ucsd_py_tuple_item(const ucsd_python_t *python, uint64_t tuple, uint64_t index);

/** The value for a str @a key in a dict such as a module has; else 0. */
uint64_t ucsd_py_dict_item(const ucsd_python_t *python, uint64_t dict, const char *key);

/** "3", "0.25", "'north'", "None", "list of 50000" or "<Solver object>". */
const char *ucsd_py_describe(const ucsd_python_t *python, uint64_t object);

#endif
