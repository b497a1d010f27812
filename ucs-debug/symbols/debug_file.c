/* The search for separate debug files, in the places that gdb looks. A stale one is never used. */
#include "base/sys.h"
#include "base/text.h"
#include "config/config.h"
#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#define SYSTEM_DIRECTORY "/usr/lib/debug"

typedef struct {
    const char *build_id;
    GElf_Word crc;
    ucsd_elf_file_t *found;
} search_t;

static bool belongs(const search_t *search, const ucsd_elf_file_t *file)
{
    size_t size = 0;

    if (search->build_id[0] != '\0' && file->build_id[0] != '\0') {
        return strcmp(search->build_id, file->build_id) == 0;
    }

    const char *bytes = elf_rawfile(file->elf, &size);
    return bytes != NULL && crc32_z(0, (const Bytef *)bytes, size) == search->crc;
}

static bool UCSD_PRINTF(2) try_path(const search_t *search, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(path, sizeof(path), format, args);
    va_end(args);
    if (ucsd_elf_file_open(search->found, ucsd_open(path), path) &&
        ucsd_elf_file_has_dwarf(search->found) && belongs(search, search->found)) {
        return true;
    }
    ucsd_elf_file_close(search->found);
    return false;
}

bool ucsd_debug_file_find(const ucsd_elf_file_t *binary, const char *path, const char *build_id,
                          const char *directories, ucsd_elf_file_t *found)
{
    search_t search = {build_id, 0, found};
    const char *link =
        binary->elf != NULL ? dwelf_elf_gnu_debuglink(binary->elf, &search.crc) : NULL;
    int length = ucsd_dirname_length(path);
    char roots[UCSD_SETTING_SIZE + sizeof(SYSTEM_DIRECTORY)];
    char *rest = NULL;

    if (link != NULL && (try_path(&search, "%.*s/%s", length, path, link) ||
                         try_path(&search, "%.*s/.debug/%s", length, path, link))) {
        return true;
    }

    snprintf(roots, sizeof(roots), "%s:" SYSTEM_DIRECTORY, directories);
    for (const char *root = strtok_r(roots, ":", &rest); root != NULL;
         root = strtok_r(NULL, ":", &rest)) {
        if ((strlen(build_id) > 2 &&
             try_path(&search, "%s/.build-id/%.*s/%s.debug", root, 2, build_id, build_id + 2)) ||
            (build_id[0] != '\0' && try_path(&search, "%s/%s", root, ucsd_basename(path))) ||
            (link != NULL && (try_path(&search, "%s%.*s/%s", root, length, path, link) ||
                              try_path(&search, "%s/%s", root, link)))) {
            return true;
        }
    }
    return false;
}

bool ucsd_debug_file_find_common(const ucsd_elf_file_t *file, const char *name,
                                 const char *build_id, const char *directories,
                                 ucsd_elf_file_t *found)
{
    search_t search = {build_id, 0, found};
    char real[PATH_MAX];

    if (name[0] == '/' ? try_path(&search, "%s", name)
                       : realpath(file->path, real) != NULL &&
                             try_path(&search, "%.*s/%s", ucsd_dirname_length(real), real, name)) {
        return true;
    }
    return ucsd_debug_file_find(&(ucsd_elf_file_t){0}, "", build_id, directories, found);
}
