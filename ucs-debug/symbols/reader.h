/* Working an answer out of a binary's files: from DWARF, from its symbols, and by demangling. */
#ifndef UCSD_SYMBOLS_READER_H
#define UCSD_SYMBOLS_READER_H

#include "symbols/backend.h"

/** Fill in the first four members; the rest start as zeros. Nothing is parsed until it is asked. */
typedef struct {
    const ucsd_config_t *config;
    ucsd_elf_file_t file;
    ucsd_elf_file_t debug_file;
    const ucsd_elf_file_t *dwarf; /* one of those two, or NULL */

    bool has_started;
    bool lacked_resources;
    struct {
        const ucsd_backend_t *backend;
        void *state;
        bool was_opened;
    } libraries[2]; /* in the order in which they are asked */
    size_t library_count;
    ucsd_vector_t symbols;
    ucsd_arena_t text;
} ucsd_reader_t;

/** The text in @a result lives until the next call. */
void ucsd_reader_lookup(ucsd_reader_t *reader, uint64_t address, ucsd_lookup_t *result);

/** Closes the files too. */
void ucsd_reader_release(ucsd_reader_t *reader);

#endif
