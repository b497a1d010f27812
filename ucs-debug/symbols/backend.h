/* A library that reads DWARF. Symbol tables, debug files and demangling are common to all. */
#ifndef UCSD_SYMBOLS_BACKEND_H
#define UCSD_SYMBOLS_BACKEND_H

#include "config/config.h"
#include "symbols/elf_file.h"
#include "symbols/lookup.h"

struct ucsd_dw_index;

typedef struct {
    /** NULL if the library cannot read @a file, which stays open until close(). */
    void *(*open)(const ucsd_elf_file_t *file, const ucsd_config_t *config);

    /**
     * Fill in the locations, with names as the compiler stored them; a count of 0 is no answer.
     * Text may be put in @a arena. Returns false if another library might do better.
     */
    bool (*lookup)(void *state, uint64_t address, ucsd_arena_t *arena, ucsd_lookup_t *result);

    void (*close)(void *state);
} ucsd_backend_t;

extern const ucsd_backend_t ucsd_backend_dw;
extern const ucsd_backend_t ucsd_backend_bfd;

/** As that of ucsd_backend_dw, with what variables need too. Nothing else may have read @a file. */
void *ucsd_dw_open_for_variables(const ucsd_elf_file_t *file, const ucsd_config_t *config,
                                 struct ucsd_dw_index **index_p);

#endif
