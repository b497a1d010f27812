#include "symbols/inflate.h"

#include "base/text.h"

#include <sys/mman.h>
#include <zlib.h>
#if HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif
#if HAVE_ZSTD
#include <zstd.h>
#endif

#define COMPRESS_ZSTD 2 /* older headers lack ELFCOMPRESS_ZSTD */

/* A header that claims more is damaged, or made to exhaust memory. */
#define RATIO_MAX 1100

static bool inflate_zlib(const char *packed, size_t packed_size, char *plain, size_t size)
{
#if HAVE_LIBDEFLATE
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool succeeded =
        decompressor != NULL && libdeflate_zlib_decompress(decompressor, packed, packed_size, plain,
                                                           size, NULL) == LIBDEFLATE_SUCCESS;

    libdeflate_free_decompressor(decompressor);
    return succeeded;
#else
    uLongf length = size;

    return uncompress((Bytef *)plain, &length, (const Bytef *)packed, packed_size) == Z_OK &&
           length == size;
#endif
}

static bool inflate_as(GElf_Word type, const char *packed, size_t packed_size, char *plain,
                       size_t size)
{
#if HAVE_ZSTD
    if (type == COMPRESS_ZSTD) {
        return ZSTD_decompress(plain, size, packed, packed_size) == size;
    }
#endif
    return type == ELFCOMPRESS_ZLIB && inflate_zlib(packed, packed_size, plain, size);
}

static void advise_on_whole_pages(const void *start, size_t size, int advice)
{
    uint64_t first = ucsd_page_of((uint64_t)start + ucsd_page_size() - 1);
    uint64_t end = ucsd_page_of((uint64_t)start + size);

    if (first < end) {
        madvise((void *)first, end - first, advice);
    }
}

static bool inflate_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header, ucsd_arena_t *arena)
{
    size_t skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data *raw = elf_rawdata(section, NULL);
    Elf_Data *data = elf_getdata(section, NULL); /* versions of libdw differ in which they use */
    GElf_Chdr packing;

    if (raw == NULL || data == NULL || gelf_getchdr(section, &packing) == NULL ||
        packing.ch_size / RATIO_MAX > raw->d_size) {
        return false;
    }

    char *plain = ucsd_arena_alloc(arena, packing.ch_size);
    if (plain == NULL) {
        return false;
    }

    /* Every page will be written, so fewer and larger ones save faults. */
    advise_on_whole_pages(plain, packing.ch_size, MADV_HUGEPAGE);
    if (!inflate_as(packing.ch_type, (const char *)raw->d_buf + skip, raw->d_size - skip, plain,
                    packing.ch_size)) {
        return false;
    }

    advise_on_whole_pages(raw->d_buf, raw->d_size, MADV_DONTNEED);
    raw->d_buf = data->d_buf = plain;
    raw->d_size = data->d_size = header->sh_size = packing.ch_size;
    raw->d_type = data->d_type = ELF_T_BYTE;
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    return true;
}

void ucsd_inflate_debug_sections(const ucsd_elf_file_t *file, bool wants_locations,
                                 ucsd_arena_t *arena)
{
    static const char *const unneeded[] = {".debug_mac",   ".debug_pub",   ".debug_gnu_pub",
                                           ".debug_frame", ".debug_names", NULL};
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) != NULL;) {
        const char *name = ucsd_elf_file_section_name(file, section, &header);

        if (!ucsd_starts_with(name, ".debug_") || (header.sh_flags & SHF_COMPRESSED) == 0) {
            continue;
        }
        if (ucsd_starts_with_one_of(name, unneeded) ||
            (!wants_locations && ucsd_starts_with(name, ".debug_loc"))) {
            header.sh_type = SHT_NOBITS;
        } else if (!inflate_section(file->elf, section, &header, arena)) {
            continue;
        }
        gelf_update_shdr(section, &header);
    }
}
