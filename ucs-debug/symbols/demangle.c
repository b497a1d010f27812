#include "symbols/demangle.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include UCSD_DEMANGLE_HEADER

/* How each compiler spells procedure P of module M. */
static const struct {
    const char *prefix, *separator, *suffix;
} fortran_schemes[] = {
    {"__", "_MOD_", ""}, /* gfortran: __M_MOD_P */
    {"_QM", "P", ""},    /* flang: _QMmPp */
    {"", "_mp_", "_"},   /* Intel: M_mp_P_ */
};

static int fortran_scheme(const char *name, const char **separator_p)
{
    for (int i = 0; i < (int)UCSD_COUNT(fortran_schemes); i++) {
        const char *prefix = fortran_schemes[i].prefix;
        const char *module = name + strlen(prefix);

        if (!ucsd_starts_with(name, prefix) || !ucsd_ends_with(name, fortran_schemes[i].suffix) ||
            !islower((unsigned char)*module)) {
            continue;
        }
        *separator_p = strstr(module, fortran_schemes[i].separator);
        if (*separator_p != NULL && strlen(*separator_p) > strlen(fortran_schemes[i].separator) +
                                                               strlen(fortran_schemes[i].suffix)) {
            return i;
        }
    }
    return -1;
}

bool ucsd_is_mangled(const char *name)
{
    const char *separator;

    return ucsd_starts_with(name, "_Z") || fortran_scheme(name, &separator) >= 0;
}

static bool is_fortran_source(const char *file)
{
    static const char *const extensions[] = {".f",   ".for", ".ftn", ".f77",
                                             ".f90", ".f95", ".f03", ".f08"};
    const char *extension = file != NULL ? strrchr(file, '.') : NULL;

    for (size_t i = 0; extension != NULL && i < UCSD_COUNT(extensions); i++) {
        if (strcasecmp(extension, extensions[i]) == 0) {
            return true;
        }
    }
    return false;
}

const char *ucsd_demangle(ucsd_arena_t *arena, const char *name, const char *file)
{
    char *copy = ucsd_arena_strdup(arena, name);
    const char *separator;

    if (copy == NULL) {
        return NULL;
    }
    copy[strcspn(copy, "@")] = '\0';

    char *cxx =
        ucsd_starts_with(copy, "_Z") ? cplus_demangle_v3(copy, DMGL_PARAMS | DMGL_ANSI) : NULL;
    if (cxx != NULL) {
        copy = ucsd_arena_strdup(arena, cxx);
        free(cxx);
        return copy;
    }

    int scheme = fortran_scheme(name, &separator);
    if (scheme >= 0) {
        const char *module = name + strlen(fortran_schemes[scheme].prefix);
        const char *procedure = separator + strlen(fortran_schemes[scheme].separator);

        snprintf(copy, strlen(name) + 1, "%.*s::%.*s", (int)(separator - module), module,
                 (int)(strlen(procedure) - strlen(fortran_schemes[scheme].suffix)), procedure);
    } else if (is_fortran_source(file) && ucsd_ends_with(copy, "_") &&
               !ucsd_ends_with(copy, "__")) {
        copy[strlen(copy) - 1] = '\0';
    }
    return copy;
}
