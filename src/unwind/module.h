/* The executables and libraries of an address space, found when an address first needs them. */
#ifndef UCSD_UNWIND_MODULE_H
#define UCSD_UNWIND_MODULE_H

#include "unwind/image.h"

#define UCSD_MODULE_CODE_MAX 4

/** Constant once it is in its space's list, but for the last three members. */
struct ucsd_module {
    ucsd_module_t *older;
    ucsd_space_t *space;
    uint32_t id;
    const char *path;
    bool is_deleted;
    bool is_registered;
    bool is_permanent; /* it cannot be unloaded */
    ucsd_range_t range;
    ucsd_range_t code[UCSD_MODULE_CODE_MAX]; /* the executable segments; unused ones are empty */
    uint64_t header;                         /* where its ELF header is, or 0 if it has none */
    uint64_t bias;
    uint64_t eh_frame_header; /* or 0 */
    uint64_t build_id_address;
    char build_id[UCSD_BUILD_ID_SIZE];
    uint64_t fingerprint;

    bool is_unregistered;
    struct ucsd_fde_index *fdes;
    ucsd_function_table_t *functions;
};

/** The module that is at @a address now, or NULL. It lives as long as the space. */
ucsd_module_t *ucsd_module_at(ucsd_space_t *space, uint64_t address);
ucsd_module_t *ucsd_module_by_id(ucsd_space_t *space, uint32_t id);

/** Whether it is still there. @a is_in_use is as for the space's `fingerprint`. */
bool ucsd_module_check(const ucsd_module_t *module, bool is_in_use);

static inline bool ucsd_module_is_loaded(const ucsd_module_t *module)
{
    return ucsd_module_check(module, false);
}

bool ucsd_module_has_code_at(const ucsd_module_t *module, uint64_t address);
bool ucsd_module_is_vdso(const ucsd_module_t *module);

/** Whether @a fd is the file that was loaded: by build-id, or else by its program headers. */
bool ucsd_module_matches_file(const ucsd_module_t *module, int fd);

/** Open @a path if it is the module's file, else return -1. */
int ucsd_module_open_at(const ucsd_module_t *module, const char *path);

/** Get at the module's sections. The caller closes image->fd, whatever the result. */
bool ucsd_module_open_image(const ucsd_module_t *module, ucsd_image_t *image);

#endif
