/* A core file, from the kernel or from gcore, as threads and an address space. */
#ifndef UCSD_CAPTURE_CORE_H
#define UCSD_CAPTURE_CORE_H

#include "remote/mappings.h"

#include <signal.h>

typedef struct {
    pid_t tid;
    ucsd_regs_t regs;
    bool has_fp_regs;
    ucsd_kernel_fp_regs_t fp_regs;
} ucsd_core_thread_t;

/** A range of addresses, and where in a file its bytes are. */
typedef struct {
    ucsd_range_t range;
    uint64_t offset;
} ucsd_core_extent_t;

typedef struct {
    ucsd_space_t space;
    int fd;
    pid_t pid;
    siginfo_t info;         /* si_signo is 0 if no signal is recorded */
    ucsd_vector_t threads;  /* ucsd_core_thread_t; the one that got the signal is first */
    ucsd_vector_t mappings; /* ucsd_kept_mapping_t */
    ucsd_vector_t dumped;   /* ucsd_core_extent_t, in the core */
    ucsd_vector_t backed;   /* ucsd_core_extent_t, in the mapped files */
    ucsd_vector_t files;    /* those files, as far as they were needed */
    uint64_t size;
    uint64_t expected_size; /* more than size if it was cut short */
    uint64_t entry_point;
    uint64_t vdso;
    const char *executable; /* what to use in place of the recorded path, or NULL */
} ucsd_core_t;

/** Says why on stderr if it fails. Close the core whatever the result. */
ucs_status_t ucsd_core_open(ucsd_core_t *core, const char *path, const char *executable);
void ucsd_core_close(ucsd_core_t *core);

/** The program's path when it ran, or NULL. */
const char *ucsd_core_program(const ucsd_core_t *core);

/** For core.c: make the address space read what ucsd_core_open() finds, and undo that. */
void ucsd_core_space_init(ucsd_core_t *core);
void ucsd_core_space_release(ucsd_core_t *core);

#endif
