/* The two probes that give a record its Python frames and exceptions. */
#ifndef UCSD_CAPTURE_PYTHON_PROBE_H
#define UCSD_CAPTURE_PYTHON_PROBE_H

#include "capture/probes/probes.h"
#include "capture/python/exception.h"

/** What the first leaves for the second. It is all zeros in a process without Python. */
typedef struct ucsd_python_reading {
    ucsd_python_t python;
    ucsd_list_t threads;
    uint64_t sys;                 /* the main interpreter's dict of that module */
    ucsd_py_exception_t uncaught; /* if the library has reported one */
    ucsd_py_exception_t context;  /* the one that was being handled when that was raised */
} ucsd_python_reading_t;

ucsd_probe_t ucsd_probe_python, ucsd_probe_python_frames;

#endif
