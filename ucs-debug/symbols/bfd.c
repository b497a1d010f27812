/* The libbfd back end. */
#include "symbols/backend.h"

#include <bfd.h>
#include <stdlib.h>

static void ignore_complaint(const char *format, va_list args)
{
    (void)format, (void)args;
}

static void bfd_backend_close(void *state)
{
    bfd_close(state);
}

/* libbfd puts a file's directory before the path of its dwz file, even if that is absolute. */
static void allow_absolute_dwz_path(bfd *handle)
{
    bfd_size_type size;
    bfd_byte *build_id = NULL;
    char *path = bfd_get_alt_debug_link_info(handle, &size, &build_id);

    if (path != NULL && path[0] == '/') {
#if HAVE_BFD_SET_FILENAME
        bfd_set_filename(handle, ucsd_basename(bfd_get_filename(handle)));
#else
        /* In place, since an older libbfd frees the name itself. */
        const char *name = ucsd_basename(handle->filename);
        memmove((char *)handle->filename, name, strlen(name) + 1);
#endif
    }
    free(path);
    free(build_id);
}

static void *bfd_backend_open(const ucsd_elf_file_t *file, const ucsd_config_t *config)
{
    (void)config;
    bfd_init();
    bfd_set_error_handler(ignore_complaint);

    /* By descriptor, since the path may be gone or be another build's by now. */
    bfd *handle = bfd_fdopenr(file->path, NULL, fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
    if (handle == NULL) {
        return NULL;
    }
    handle->flags |= BFD_DECOMPRESS;
    if (!bfd_check_format(handle, bfd_object)) {
        bfd_close(handle);
        return NULL;
    }
    allow_absolute_dwz_path(handle);
    return handle;
}

static asection *code_section_at(const bfd *handle, uint64_t address)
{
    asection *section = handle->sections;

    while (section != NULL && ((section->flags & SEC_CODE) == 0 || address < section->vma ||
                               address - section->vma >= section->size)) {
        section = section->next;
    }
    return section;
}

static bool bfd_backend_lookup(void *state, uint64_t address, ucsd_arena_t *arena,
                               ucsd_lookup_t *result)
{
    bfd *handle = state;
    asection *section = code_section_at(handle, address);
    ucsd_location_t found = {0};

    /* With symbols it falls back on the nearest one, and with NULL it does not decompress. */
    static asymbol *no_symbols[] = {NULL};

    /* It does not tell whether it found the dwz file. */
    result->may_improve = bfd_get_section_by_name(handle, ".gnu_debugaltlink") != NULL;

    (void)arena;
    bool has_more = section != NULL &&
                    bfd_find_nearest_line(handle, section, no_symbols, address - section->vma,
                                          &found.file, &found.function, &found.line);
    while (has_more && result->count < UCSD_INLINES_MAX) {
        result->locations[result->count++] = found;
        has_more = bfd_find_inliner_info(handle, &found.file, &found.function, &found.line);
    }
    return true;
}

const ucsd_backend_t ucsd_backend_bfd = {bfd_backend_open, bfd_backend_lookup, bfd_backend_close};
