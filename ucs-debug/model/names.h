/* The names of functions, as short as a person would say them. Records keep the whole ones. */
#ifndef UCSD_MODEL_NAMES_H
#define UCSD_MODEL_NAMES_H

#include "util/memory.h"

/** A short name stays as it is. A long one loses its template arguments, then its parameters. */
const char *ucsd_short_name(const char *function, ucsd_arena_t *arena);

/** The name without its parameters, to put the values of its arguments after. */
const char *ucsd_bare_name(const char *function, ucsd_arena_t *arena);

const char *ucsd_short_type(const char *type, ucsd_arena_t *arena);

/** What a program calls: "strlen" for glibc's __strlen_avx2, and "fscanf" for __isoc99_fscanf. */
const char *ucsd_libc_name(const char *function, ucsd_arena_t *arena);

/** The name of a function template starts with the type that it returns. */
const char *ucsd_past_return_type(const char *function);

#endif
