/* Compressed debug sections. Most of a first lookup's time goes here, if libelf is left to it. */
#ifndef UCSD_SYMBOLS_INFLATE_H
#define UCSD_SYMBOLS_INFLATE_H

#include "base/arena.h"
#include "symbols/elf_file.h"

/**
 * Make the sections that lookups need look uncompressed to libdw, and hide the others from it.
 * Only variables need location lists.
 * Their contents go in @a arena. A section that cannot be inflated is left as it is.
 */
void ucsd_inflate_debug_sections(const ucsd_elf_file_t *file, bool wants_locations,
                                 ucsd_arena_t *arena);

#endif
