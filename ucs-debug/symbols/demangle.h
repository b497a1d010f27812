/* Symbols as their programmers wrote them. */
#ifndef UCSD_SYMBOLS_DEMANGLE_H
#define UCSD_SYMBOLS_DEMANGLE_H

#include "base/arena.h"

/** Whether @a name is a C++ or Fortran module symbol, and so says more than DWARF's plain name. */
bool ucsd_is_mangled(const char *name);

/**
 * A copy in @a arena, demangled and without a symbol version.
 *
 * @param [in] file  Its source file, or NULL. Only that tells Fortran's "solve_" from C's.
 */
const char *ucsd_demangle(ucsd_arena_t *arena, const char *name, const char *file);

#endif
