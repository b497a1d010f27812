/* The CPython interpreter in a process or a core, and plain reads of its memory. */
#ifndef UCSD_CAPTURE_PYTHON_INTERPRETER_H
#define UCSD_CAPTURE_PYTHON_INTERPRETER_H

#include "capture/python/layout.h"
#include "model/record.h"

typedef struct {
    ucsd_space_t *space;
    ucsd_arena_t *arena; /* for all that is read */
    ucsd_py_layout_t layout;
    uint64_t runtime;
    uint64_t code_type;
    ucsd_range_t evaluator;    /* the machine code of the function that runs Python code */
    ucsd_list_t embedded_code; /* ucsd_range_t: all of it, if the program has linked it in */
    bool reads_values;
} ucsd_python_t;

/** False if there is none that runs. For one that cannot be read, @a record gets a note too. */
bool ucsd_python_find(ucsd_python_t *python, ucsd_record_t *record, ucsd_space_t *space);

/** Zeros where memory cannot be read, which ends every chain of pointers. */
static inline uint64_t ucsd_py_read(const ucsd_python_t *python, uint64_t address, size_t size)
{
    uint64_t value = 0;

    return ucsd_space_get(python->space, address, &value, size) ? value : 0;
}

static inline uint64_t ucsd_py_word(const ucsd_python_t *python, uint64_t address)
{
    return ucsd_py_read(python, address, sizeof(uint64_t));
}

static inline int32_t ucsd_py_int(const ucsd_python_t *python, uint64_t address)
{
    return (int32_t)ucsd_py_read(python, address, sizeof(int32_t));
}

/** An object that a frame refers to. From 3.14 on, such a pointer has flags in its lowest bits. */
static inline uint64_t ucsd_py_reference(const ucsd_python_t *python, uint64_t address)
{
    return ucsd_py_word(python, address) & ~(uint64_t)3;
}

#endif
