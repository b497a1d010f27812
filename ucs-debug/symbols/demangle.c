#include "symbols/demangle.h"

#include "base/text.h"
#include "util/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* From libiberty. Its header is in another place on each distribution, and missing on some. */
char *cplus_demangle_v3(const char *name, int options);
#define DMGL_PARAMS 1
#define DMGL_ANSI   2

/* How each compiler spells procedure P of module M. */
static const struct {
    const char *prefix, *separator, *suffix;
} fortran_schemes[] = {
    {"__", "_MOD_", ""}, /* gfortran: __M_MOD_P */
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

    return ucsd_starts_with(name, "_Z") || ucsd_starts_with(name, "_Q") ||
           fortran_scheme(name, &separator) >= 0;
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

/* Its names are in lower case, so a capital starts each part: Module, Submodule, host Function,
 * Procedure. */
static const char *demangle_flang(ucsd_arena_t *arena, const char *name)
{
    size_t size = 2 * strlen(name);
    ucsd_text_t text = ucsd_text_init(UCSD_NEW_ARRAY(arena, char, size), size);

    if (strcmp(name, "_QQmain") == 0) {
        return "MAIN";
    }
    for (const char *at = name + strlen("_Q"); *at != '\0';) {
        size_t length = strspn(at + 1, "abcdefghijklmnopqrstuvwxyz0123456789_.");

        if (strchr("MSFP", *at) == NULL) {
            return name;
        }
        if (length > 0) {
            ucsd_text_add(&text, "%s%.*s", text.length > 0 ? "::" : "", (int)length, at + 1);
        }
        at += 1 + length;
    }
    return text.length > 0 ? text.data : name;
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

    if (ucsd_starts_with(copy, "_Q")) {
        return demangle_flang(arena, copy);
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
