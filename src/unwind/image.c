#include "unwind/image.h"

#include "base/sys.h"
#include "base/text.h"

/* Notes that identify a file are few and small; a damaged header must not keep us busy. */
#define NOTES_MAX 65536

bool ucsd_image_read(const ucsd_image_t *image, uint64_t offset, void *buffer, size_t size)
{
    return image->fd >= 0 ? ucsd_read_at(image->fd, offset, buffer, size)
                          : ucsd_space_get(image->space, image->base + offset, buffer, size);
}

static bool load_for_any_processor(ucsd_image_t *image)
{
    const Elf64_Ehdr *header = &image->header;

    return ucsd_image_read(image, 0, &image->header, sizeof(image->header)) &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
           (header->e_type == ET_EXEC || header->e_type == ET_DYN);
}

bool ucsd_image_load(ucsd_image_t *image)
{
    return load_for_any_processor(image) && image->header.e_machine == UCSD_ELF_MACHINE;
}

bool ucsd_image_segment(const ucsd_image_t *image, unsigned index, Elf64_Phdr *segment)
{
    return index < image->header.e_phnum &&
           ucsd_image_read(image, image->header.e_phoff + index * sizeof(*segment), segment,
                           sizeof(*segment));
}

bool ucsd_image_section(const ucsd_image_t *image, unsigned index, Elf64_Shdr *section)
{
    return index < image->header.e_shnum &&
           ucsd_image_read(image, image->header.e_shoff + index * sizeof(*section), section,
                           sizeof(*section));
}

bool ucsd_image_string(const ucsd_image_t *image, uint64_t offset, char *text, size_t size)
{
    for (size_t length = 0; length < size; length++) {
        if (!ucsd_image_read(image, offset + length, text + length, 1)) {
            text[length] = '\0';
            return false;
        }
        if (text[length] == '\0') {
            return true;
        }
    }
    text[size - 1] = '\0';
    return false;
}

void ucsd_image_section_name(const ucsd_image_t *image, const Elf64_Shdr *section, char *name,
                             size_t size)
{
    Elf64_Shdr names;

    name[0] = '\0';
    if (ucsd_image_section(image, image->header.e_shstrndx, &names)) {
        ucsd_image_string(image, names.sh_offset + section->sh_name, name, size);
    }
}

uint64_t ucsd_image_bias(const ucsd_image_t *image)
{
    Elf64_Phdr segment;

    for (unsigned i = 0; ucsd_image_segment(image, i, &segment); i++) {
        if (segment.p_type == PT_LOAD) {
            return image->base - (segment.p_vaddr - segment.p_offset);
        }
    }
    return image->base;
}

static uint64_t find_build_id(const ucsd_image_t *image, const Elf64_Phdr *notes, size_t *size_p)
{
    uint64_t mask = notes->p_align == 8 ? 7 : 3;
    uint64_t start =
        image->fd >= 0 ? notes->p_offset : ucsd_image_bias(image) + notes->p_vaddr - image->base;
    struct {
        Elf64_Nhdr header;
        char owner[4];
    } note;

    for (uint64_t at = 0; at + sizeof(note) <= UCSD_MIN(notes->p_filesz, NOTES_MAX) &&
                          ucsd_image_read(image, start + at, &note, sizeof(note));) {
        at = (at + sizeof(note.header) + note.header.n_namesz + mask) & ~mask;
        if (note.header.n_type == NT_GNU_BUILD_ID && memcmp(note.owner, "GNU", 4) == 0) {
            *size_p = note.header.n_descsz;
            return start + at;
        }
        at = (at + note.header.n_descsz + mask) & ~mask;
    }
    return 0;
}

uint64_t ucsd_image_build_id(const ucsd_image_t *image, char hex[UCSD_BUILD_ID_SIZE])
{
    ucsd_text_t text = ucsd_text_init(hex, UCSD_BUILD_ID_SIZE);
    uint8_t bytes[UCSD_BUILD_ID_SIZE / 2];
    Elf64_Phdr segment;

    for (unsigned i = 0; ucsd_image_segment(image, i, &segment); i++) {
        size_t size = 0;
        uint64_t offset = segment.p_type == PT_NOTE ? find_build_id(image, &segment, &size) : 0;

        size = UCSD_MIN(size, sizeof(bytes));
        if (offset != 0 && ucsd_image_read(image, offset, bytes, size)) {
            for (size_t byte = 0; byte < size; byte++) {
                ucsd_text_add(&text, "%02x", bytes[byte]);
            }
            return offset;
        }
    }
    return 0;
}

bool ucsd_file_build_id(int fd, char hex[UCSD_BUILD_ID_SIZE])
{
    ucsd_image_t image = {.fd = fd};

    hex[0] = '\0';
    if (fd < 0 || !load_for_any_processor(&image)) {
        return false;
    }
    ucsd_image_build_id(&image, hex);
    return true;
}
