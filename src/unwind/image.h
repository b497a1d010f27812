/* The headers of an ELF image, in a file or as it is loaded in an address space. */
#ifndef UCSD_UNWIND_IMAGE_H
#define UCSD_UNWIND_IMAGE_H

#include "unwind/space.h"

/** For a build-id in hex. Longer ones are cut, the same way everywhere. */
#define UCSD_BUILD_ID_SIZE (2 * 32 + 1)

typedef struct {
    int fd;              /* the file, or -1 for ... */
    ucsd_space_t *space; /* ... the memory at base in this space */
    uint64_t base;
    Elf64_Ehdr header;
} ucsd_image_t;

/** Read and check the header of an image whose other members are set. */
bool ucsd_image_load(ucsd_image_t *image);

bool ucsd_image_read(const ucsd_image_t *image, uint64_t offset, void *buffer, size_t size);

/** Both are false past the last. Only a file and the vDSO have sections. */
bool ucsd_image_segment(const ucsd_image_t *image, unsigned index, Elf64_Phdr *segment);
bool ucsd_image_section(const ucsd_image_t *image, unsigned index, Elf64_Shdr *section);

/** Read the string at @a offset, cut to @a size. Returns false if it was cut or is unreadable. */
bool ucsd_image_string(const ucsd_image_t *image, uint64_t offset, char *text, size_t size);
void ucsd_image_section_name(const ucsd_image_t *image, const Elf64_Shdr *section, char *name,
                             size_t size);

/** What to add to an address in the ELF file to get the address in memory. */
uint64_t ucsd_image_bias(const ucsd_image_t *image);

/** Get the build-id in hex, or "". Returns its offset in the image, or 0. */
uint64_t ucsd_image_build_id(const ucsd_image_t *image, char hex[UCSD_BUILD_ID_SIZE]);

/** The same for a file. False, and "", unless it is an ELF image, for whatever processor. */
bool ucsd_file_build_id(int fd, char hex[UCSD_BUILD_ID_SIZE]);

#endif
