#include "symbols/elf_file.h"

#include "base/sys.h"
#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <sys/stat.h>

void ucsd_format_build_id(char text[UCSD_BUILD_ID_SIZE], const void *bytes, ssize_t size)
{
    ucsd_text_t hex = ucsd_text_init(text, UCSD_BUILD_ID_SIZE);

    for (ssize_t i = 0; i < size; i++) {
        ucsd_text_add(&hex, "%02x", ((const uint8_t *)bytes)[i]);
    }
}

bool ucsd_elf_file_open(ucsd_elf_file_t *file, int fd, const char *path)
{
    struct stat status;
    const void *id = NULL;

    elf_version(EV_CURRENT);
    file->fd = fd;
    file->elf = fstat(fd, &status) == 0 && S_ISREG(status.st_mode)
                    ? elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL)
                    : NULL;
    if (elf_kind(file->elf) != ELF_K_ELF) {
        elf_end(UCSD_TAKE(file->elf));
        ucsd_close(fd);
        return false;
    }

    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    ucsd_format_build_id(file->build_id, id, size);
    snprintf(file->path, sizeof(file->path), "%s", path);
    return true;
}

void ucsd_elf_file_close(ucsd_elf_file_t *file)
{
    if (file->elf != NULL) {
        elf_end(UCSD_TAKE(file->elf));
        ucsd_close(file->fd);
    }
}

const char *ucsd_elf_file_section_name(const ucsd_elf_file_t *file, Elf_Scn *section,
                                       GElf_Shdr *header)
{
    size_t names;

    return gelf_getshdr(section, header) != NULL && header->sh_type != SHT_NOBITS &&
                   elf_getshdrstrndx(file->elf, &names) == 0
               ? elf_strptr(file->elf, names, header->sh_name) ?: ""
               : "";
}

Elf_Scn *ucsd_elf_file_debug_section(const ucsd_elf_file_t *file, const char *kind)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) != NULL;) {
        const char *name = ucsd_elf_file_section_name(file, section, &header);

        if ((ucsd_starts_with(name, ".debug_") || ucsd_starts_with(name, ".zdebug_")) &&
            strcmp(strchr(name, '_') + 1, kind) == 0) {
            return section;
        }
    }
    return NULL;
}
