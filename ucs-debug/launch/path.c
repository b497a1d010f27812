#include "launch/path.h"

#include "protocol/request.h"

#include <stdlib.h>
#include <sys/stat.h>

bool ucsd_is_regular_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_program(const char *path)
{
    return ucsd_is_regular_file(path) && access(path, X_OK) == 0;
}

bool ucsd_find_program(const char *name, char *path, size_t size)
{
    if (strchr(name, '/') != NULL) {
        return ucsd_format(path, size, "%s", name) && is_program(path);
    }
    for (const char *entry = getenv("PATH") ?: "/bin:/usr/bin";; entry++) {
        int length = (int)strcspn(entry, ":");

        if (ucsd_format(path, size, "%.*s%s%s", length, entry, length > 0 ? "/" : "", name) &&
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
        ucsd_format(candidate, sizeof(candidate), "%.*s/%s", ucsd_dirname_length(self), self,
                    places[i]);
        if (realpath(candidate, directory) == NULL ||
            !ucsd_format(path, PATH_MAX, "%s/" UCSD_LIBRARY_NAME, directory) ||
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
