/* Looking things up by name in an ELF file, which is open as @a fd or is -1. */
#ifndef UCSD_SYMBOLS_ELF_NAMES_H
#define UCSD_SYMBOLS_ELF_NAMES_H

#include "util/list.h"

typedef struct {
    uint64_t value;
    uint64_t size;
    bool is_plain_data; /* no code, and not one for each thread */
} ucsd_elf_name_t;

/** A symbol that it defines; of several versions, the default one. */
bool ucsd_elf_find_name(int fd, const char *name, ucsd_elf_name_t *found);

/** The sonames of the libraries that it was linked to. */
ucsd_list_t ucsd_elf_needed(int fd, ucsd_arena_t *arena);

#endif
