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

typedef struct {
    ucsd_space_t space;
    pid_t pid;
    ucsd_process_files_t files;
    ucsd_vector_t mappings;
    struct ucsd_page *pages; /* a cache; set it to NULL once the process runs again */
} ucsd_process_space_t;

/** Takes over @a files. Release the space whatever the result. */
ucs_status_t ucsd_process_space_init(ucsd_process_space_t *process, pid_t pid,
                                     ucsd_process_files_t files);
void ucsd_process_space_release(ucsd_process_space_t *process);

#endif
