#include "launch/path.h"

#include "protocol/request.h"
#include "util/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define LOADER_FOR_32_BITS "/lib/ld-linux.so.2"

bool ucsd_is_regular_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

char *ucsd_launchers_file(const char *directory, const char *path, ucsd_arena_t *arena)
{
    if (path != NULL && path[0] != '/') {
        path = ucsd_strf(arena, "%s/%s", directory ?: ".", path);
    }
    return path != NULL && ucsd_is_regular_file(path) ? ucsd_file_text(arena, path) : NULL;
}

static bool is_program(const char *path)
{
    return ucsd_is_regular_file(path) && access(path, X_OK) == 0;
}

bool ucsd_find_program(const char *name, char *path, size_t size)
{
    if (strchr(name, '/') != NULL) {
        return snprintf(path, size, "%s", name) < (int)size && is_program(path);
    }
    for (const char *entry = getenv("PATH") ?: "/bin:/usr/bin";; entry++) {
        int length = (int)strcspn(entry, ":");

        if (snprintf(path, size, "%.*s%s%s", length, entry, length > 0 ? "/" : "", name) <
                (int)size &&
            is_program(path)) {
            return true;
        }
        entry += length;
        if (*entry == '\0') {
            return false;
        }
    }
}

ucs_status_t ucsd_find_library(char path[PATH_MAX])
{
    static const char *const places[] = {UCSD_BINDIR_TO_LIBDIR, "../.libs" /* in the build tree */};
    char self[PATH_MAX] = "";
    char candidate[PATH_MAX];
    char directory[PATH_MAX];

    if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0) {
        return ucsd_fail(UCS_ERR_IO_ERROR, "cannot read /proc/self/exe: %s", strerror(errno));
    }
    for (size_t i = 0; i < UCSD_COUNT(places); i++) {
        if (snprintf(candidate, sizeof(candidate), "%.*s/%s", ucsd_dirname_length(self), self,
                     places[i]) >= PATH_MAX ||
            realpath(candidate, directory) == NULL ||
            snprintf(path, PATH_MAX, "%s/" UCSD_LIBRARY_NAME, directory) >= PATH_MAX ||
            access(path, R_OK) != 0) {
            continue;
        }
        if (strpbrk(path, " :;,") != NULL) {
            return ucsd_fail(UCS_ERR_INVALID_PARAM,
                             "LD_PRELOAD and launchers cannot carry a path with a space, colon, "
                             "semicolon or comma; move the installation from '%s'",
                             directory);
        }
        return UCS_OK;
    }
    return ucsd_fail(UCS_ERR_NO_ELEM, "cannot find " UCSD_LIBRARY_NAME " in %.*s/%s",
                     ucsd_dirname_length(self), self, places[0]);
}

/* The loader replaces $PLATFORM with its name for the processor. Makefile.am makes the folders. */
const char *ucsd_library_for_any_program(const char *library, ucsd_arena_t *arena)
{
    const char *folder = ucsd_strf(arena, "%.*s/ucs-debug", ucsd_dirname_length(library), library);

    if (access(LOADER_FOR_32_BITS, X_OK) != 0 ||
        !ucsd_is_regular_file(ucsd_strf(arena, "%s/i686/" UCSD_LIBRARY_NAME, folder)) ||
        !ucsd_is_regular_file(ucsd_strf(arena, "%s/x86_64/" UCSD_LIBRARY_NAME, folder))) {
        return library;
    }
    return ucsd_strf(arena, "%s/$PLATFORM/" UCSD_LIBRARY_NAME, folder);
}
