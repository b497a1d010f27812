/* An ELF file that is open with libelf. */
#ifndef UCSD_SYMBOLS_ELF_FILE_H
#define UCSD_SYMBOLS_ELF_FILE_H

#include "unwind/image.h"

#include <gelf.h>

/** All zeros is no file. */
typedef struct {
    Elf *elf;
    int fd;
    char build_id[UCSD_BUILD_ID_SIZE];
    char path[PATH_MAX];
} ucsd_elf_file_t;

/** Takes over @a fd, which may be -1. False, and no file, unless it is a regular ELF file. */
bool ucsd_elf_file_open(ucsd_elf_file_t *file, int fd, const char *path);
void ucsd_elf_file_close(ucsd_elf_file_t *file);

/** Also reads its @a header. The name is empty for a section that is damaged or has no contents. */
const char *ucsd_elf_file_section_name(const ucsd_elf_file_t *file, Elf_Scn *section,
                                       GElf_Shdr *header);

/** The section .debug_KIND, compressed or not, or NULL. */
Elf_Scn *ucsd_elf_file_debug_section(const ucsd_elf_file_t *file, const char *kind);

static inline bool ucsd_elf_file_has_dwarf(const ucsd_elf_file_t *file)
{
    return ucsd_elf_file_debug_section(file, "info") != NULL;
}

/**
 * Find the separate debug file of the binary with @a build_id (perhaps empty) at @a path.
 *
 * @param [in] binary       That binary, for its .gnu_debuglink; it may be no file.
 * @param [in] directories  To search before /usr/lib/debug, split by colons.
 */
bool ucsd_debug_file_find(const ucsd_elf_file_t *binary, const char *path, const char *build_id,
                          const char *directories, ucsd_elf_file_t *found);

/** Find the file that dwz has moved the common part of @a file to, which calls it @a name. */
bool ucsd_debug_file_find_common(const ucsd_elf_file_t *file, const char *name,
                                 const char *build_id, const char *directories,
                                 ucsd_elf_file_t *found);

void ucsd_format_build_id(char text[UCSD_BUILD_ID_SIZE], const void *bytes, ssize_t size);

#endif
