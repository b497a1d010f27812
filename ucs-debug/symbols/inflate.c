#include "symbols/inflate.h"

#include "base/text.h"

#include <pthread.h>
#include <signal.h>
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

/* For less, a second thread would cost more than it saves. */
#define HELPED_SIZE_MIN ((size_t)1 << 20)

typedef struct packed {
    Elf_Scn *section;
    Elf_Data *raw, *data;
    GElf_Chdr packing;
    size_t skip; /* the size of that in the file */
    char *plain;
    bool is_inflated;
    struct packed *next;
} packed_t;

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

/* Returns NULL if the section is damaged, or there is no memory for it. */
static packed_t *prepare(Elf *elf, Elf_Scn *section, ucsd_arena_t *arena)
{
    size_t skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data *raw = elf_rawdata(section, NULL);
    Elf_Data *data = elf_getdata(section, NULL); /* versions of libdw differ in which they use */
    GElf_Chdr packing;

    if (raw == NULL || data == NULL || gelf_getchdr(section, &packing) == NULL ||
        packing.ch_size / RATIO_MAX > raw->d_size) {
        return NULL;
    }

    char *plain = ucsd_arena_alloc(arena, packing.ch_size);
    packed_t *packed = ucsd_arena_alloc(arena, sizeof(*packed));
    if (plain == NULL || packed == NULL) {
        return NULL;
    }
    *packed = (packed_t){section, raw, data, packing, skip, plain, false, NULL};
    return packed;
}

/* It calls nothing of libelf, so that it can be a thread. */
static void *inflate_all(void *first)
{
    for (packed_t *at = first; at != NULL; at = at->next) {
        /* Every page will be written, so fewer and larger ones save faults. */
        advise_on_whole_pages(at->plain, at->packing.ch_size, MADV_HUGEPAGE);
        at->is_inflated = inflate_as(at->packing.ch_type, (const char *)at->raw->d_buf + at->skip,
                                     at->raw->d_size - at->skip, at->plain, at->packing.ch_size);
        if (at->is_inflated) {
            advise_on_whole_pages(at->raw->d_buf, at->raw->d_size, MADV_DONTNEED);
        }
    }
    return NULL;
}

static void put_in_place(const packed_t *first)
{
    GElf_Shdr header;

    for (const packed_t *at = first; at != NULL; at = at->next) {
        if (at->is_inflated && gelf_getshdr(at->section, &header) != NULL) {
            at->raw->d_buf = at->data->d_buf = at->plain;
            at->raw->d_size = at->data->d_size = header.sh_size = at->packing.ch_size;
            at->raw->d_type = at->data->d_type = ELF_T_BYTE;
            header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
            gelf_update_shdr(at->section, &header);
        }
    }
}

/* Signals stay with the thread that expects them. */
static bool start_helper(pthread_t *helper, packed_t *sections)
{
    sigset_t all;
    sigset_t mask;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    bool has_started = pthread_create(helper, NULL, inflate_all, sections) == 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return has_started;
}

/* This is the longest step of a first report, and .debug_info alone is most of it. */
static void inflate_side_by_side(packed_t *info, packed_t *others)
{
    pthread_t helper;
    bool has_helper =
        info != NULL && info->packing.ch_size >= HELPED_SIZE_MIN && start_helper(&helper, others);

    inflate_all(info);
    if (has_helper) {
        pthread_join(helper, NULL);
    } else {
        inflate_all(others);
    }
    put_in_place(info);
    put_in_place(others);
}

void ucsd_inflate_debug_sections(const ucsd_elf_file_t *file, bool wants_locations,
                                 ucsd_arena_t *arena)
{
    static const char *const unneeded[] = {".debug_mac",   ".debug_pub",   ".debug_gnu_pub",
                                           ".debug_frame", ".debug_names", NULL};
    packed_t *info = NULL;
    packed_t *others = NULL;
    packed_t *packed;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) != NULL;) {
        const char *name = ucsd_elf_file_section_name(file, section, &header);

        if (!ucsd_starts_with(name, ".debug_") || (header.sh_flags & SHF_COMPRESSED) == 0) {
            continue;
        }
        if (ucsd_starts_with_one_of(name, unneeded) ||
            (!wants_locations && ucsd_starts_with(name, ".debug_loc"))) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        } else if ((packed = prepare(file->elf, section, arena)) != NULL) {
            packed_t **list = ucsd_starts_with(name, ".debug_info") ? &info : &others;

            packed->next = *list;
            *list = packed;
        }
    }
    inflate_side_by_side(info, others);
}
