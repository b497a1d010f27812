/* The address space of another process, read through descriptors from its /proc folder. */
#ifndef UCSD_REMOTE_PROCESS_SPACE_H
#define UCSD_REMOTE_PROCESS_SPACE_H

#include "remote/mappings.h"

#include <sys/types.h>

typedef struct {
    int memory;
    int maps;
    int executable; /* or -1 */
} ucsd_process_files_t;

void ucsd_process_files_close(ucsd_process_files_t files);

/** The top of a stack whose thread was not stopped, and so may go on. */
typedef struct {
    ucsd_range_t range;
    uint8_t *bytes;
} ucsd_stack_copy_t;

typedef struct {
    ucsd_space_t space;
    pid_t pid;
    ucsd_process_files_t files;
    ucsd_vector_t mappings;
    struct ucsd_block *cache; /* set it to NULL once the process runs again */
    ucsd_vector_t stacks;     /* ucsd_stack_copy_t, sorted: read in place of the memory itself */
} ucsd_process_space_t;

/** Takes over @a files. Release the space whatever the result. */
ucs_status_t ucsd_process_space_init(ucsd_process_space_t *process, pid_t pid,
                                     ucsd_process_files_t files);
void ucsd_process_space_release(ucsd_process_space_t *process);

/** Copy from @a sp upwards. The copy is empty if that fails. */
ucsd_stack_copy_t ucsd_stack_copy(const ucsd_process_space_t *process, uint64_t sp);
void ucsd_stack_copy_free(const ucsd_stack_copy_t *copy);

void ucsd_process_space_forget_stacks(ucsd_process_space_t *process);

#endif
