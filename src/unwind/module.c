#include "unwind/module.h"

#include "base/sys.h"

#include <string.h>

static ucsd_image_t image_in_memory(const ucsd_module_t *module)
{
    return (ucsd_image_t){.fd = -1, .space = module->space, .base = module->header};
}

static bool read_headers(ucsd_module_t *module)
{
    ucsd_image_t image = image_in_memory(module);
    Elf64_Phdr segment;
    size_t code_count = 0;

    if (!ucsd_image_load(&image)) {
        return false;
    }

    module->bias = ucsd_image_bias(&image);
    module->range = (ucsd_range_t){module->header, module->header};
    for (unsigned i = 0; i < image.header.e_phnum; i++) {
        if (!ucsd_image_segment(&image, i, &segment)) {
            return false;
        }

        uint64_t start = module->bias + segment.p_vaddr;
        if (segment.p_type == PT_GNU_EH_FRAME) {
            module->eh_frame_header = start;
        } else if (segment.p_type == PT_LOAD) {
            module->range.end = UCSD_MAX(module->range.end, start + segment.p_memsz);
            if ((segment.p_flags & PF_X) != 0 && code_count < UCSD_MODULE_CODE_MAX) {
                module->code[code_count++] = (ucsd_range_t){start, start + segment.p_filesz};
            }
        }
    }

    uint64_t offset = ucsd_image_build_id(&image, module->build_id);
    module->build_id_address = offset != 0 ? module->header + offset : 0;
    return true;
}

bool ucsd_module_check(const ucsd_module_t *module, bool is_in_use)
{
    ucsd_space_t *space = module->space;

    if (module->is_registered) {
        return !UCSD_LOAD(module->is_unregistered);
    }
    return module->is_permanent ||
           space->ops->fingerprint(space, module, is_in_use) == module->fingerprint;
}

static ucsd_module_t *find_loaded(ucsd_module_t *module, ucsd_range_t range)
{
    for (; module != NULL; module = module->older) {
        if (range.start < module->range.end && module->range.start < range.end &&
            ucsd_module_is_loaded(module)) {
            return module;
        }
    }
    return NULL;
}

/* Add a copy of @a draft, unless another thread has just added a module at @a place. */
static ucsd_module_t *publish(const ucsd_module_t *draft, ucsd_range_t place)
{
    ucsd_space_t *space = draft->space;
    ucsd_module_t *module = ucsd_arena_copy(&space->arena, draft, sizeof(*draft));

    if (module == NULL || (module->path = ucsd_arena_strdup(&space->arena, draft->path)) == NULL) {
        return NULL;
    }

    module->older = UCSD_LOAD(space->modules);
    do {
        ucsd_module_t *rival = find_loaded(module->older, place);
        if (rival != NULL) {
            return rival;
        }
        module->id = module->older != NULL ? module->older->id + 1 : 1;
    } while (!UCSD_SWAP_IF(space->modules, module->older, module));
    return module;
}

/* Not inlined, so that its large frame is not on the stack of a lookup that needs none. */
static UCSD_NOINLINE ucsd_module_t *load_module(ucsd_space_t *space, uint64_t address)
{
    ucsd_mapping_t mapping;

    if (space->ops->find_mapping(space, address, &mapping) != UCS_OK || mapping.image_start == 0) {
        return NULL;
    }

    ucsd_module_t draft = {.space = space,
                           .path = mapping.path,
                           .is_deleted = mapping.is_deleted,
                           .header = mapping.image_start};
    if (!read_headers(&draft) || !ucsd_range_holds(draft.range, address)) {
        return NULL;
    }
    draft.is_permanent = space->ops->fingerprint == NULL || space->ops->is_permanent(&draft);
    if (!draft.is_permanent) {
        draft.fingerprint = space->ops->fingerprint(space, &draft, false);
        if (draft.fingerprint == 0) {
            return NULL; /* it was unloaded meanwhile */
        }
    }
    return publish(&draft, (ucsd_range_t){address, address + 1});
}

ucsd_module_t *ucsd_module_at(ucsd_space_t *space, uint64_t address)
{
    ucsd_module_t *module =
        find_loaded(UCSD_LOAD(space->modules), (ucsd_range_t){address, address + 1});

    return module != NULL ? module : load_module(space, address);
}

ucsd_module_t *ucsd_module_by_id(ucsd_space_t *space, uint32_t id)
{
    ucsd_module_t *module = UCSD_LOAD(space->modules);

    while (module != NULL && module->id != id) {
        module = module->older;
    }
    return module;
}

bool ucsd_module_has_code_at(const ucsd_module_t *module, uint64_t address)
{
    for (size_t i = 0; i < UCSD_MODULE_CODE_MAX; i++) {
        if (ucsd_range_holds(module->code[i], address)) {
            return true;
        }
    }
    return false;
}

bool ucsd_module_is_vdso(const ucsd_module_t *module)
{
    return strcmp(module->path, "[vdso]") == 0;
}

bool ucsd_module_matches_file(const ucsd_module_t *module, int fd)
{
    ucsd_image_t file = {.fd = fd};
    ucsd_image_t memory = image_in_memory(module);
    char build_id[UCSD_BUILD_ID_SIZE];
    Elf64_Phdr stored;
    Elf64_Phdr loaded;

    if (fd < 0 || !ucsd_image_load(&file)) {
        return false;
    }

    ucsd_image_build_id(&file, build_id);
    if (build_id[0] != '\0' || module->build_id[0] != '\0') {
        return strcmp(build_id, module->build_id) == 0;
    }

    bool same = ucsd_image_load(&memory) && memory.header.e_phnum == file.header.e_phnum;
    for (unsigned i = 0; same && ucsd_image_segment(&file, i, &stored); i++) {
        same = ucsd_image_segment(&memory, i, &loaded) &&
               memcmp(&stored, &loaded, sizeof(stored)) == 0;
    }
    return same;
}

int ucsd_module_open_at(const ucsd_module_t *module, const char *path)
{
    /* Whatever now has a deleted file's name is another file, and only a build-id can clear it. */
    if (module->is_deleted && module->build_id[0] == '\0' && strcmp(path, module->path) == 0) {
        return -1;
    }

    int fd = ucsd_open(path);
    if (!ucsd_module_matches_file(module, fd)) {
        ucsd_close(fd);
        return -1;
    }
    return fd;
}

bool ucsd_module_open_image(const ucsd_module_t *module, ucsd_image_t *image)
{
    *image = image_in_memory(module);
    if (!ucsd_module_is_vdso(module)) {
        image->fd = module->space->ops->open_file(module->space, module);
        if (image->fd < 0) {
            return false;
        }
    }
    return ucsd_image_load(image);
}

static ucs_status_t describe(const ucsd_module_t *module, ucsd_module_info_t *info)
{
    if (module == NULL) {
        return UCS_ERR_NO_ELEM;
    }
    *info = (ucsd_module_info_t){.id = module->id,
                                 .start = module->range.start,
                                 .end = module->range.end,
                                 .bias = module->bias,
                                 .path = module->path,
                                 .build_id = module->build_id};
    return UCS_OK;
}

UCSD_EXPORT ucs_status_t ucsd_module_find(ucsd_space_t *space, uint64_t address,
                                          ucsd_module_info_t *info)
{
    UCSD_KEEP_ERRNO();

    return describe(ucsd_module_at(space, address), info);
}

UCSD_EXPORT ucs_status_t ucsd_module_get(ucsd_space_t *space, uint32_t id, ucsd_module_info_t *info)
{
    return describe(ucsd_module_by_id(space, id), info);
}

UCSD_EXPORT ucs_status_t ucsd_module_open(ucsd_space_t *space, uint32_t id, int *fd_p)
{
    UCSD_KEEP_ERRNO();
    const ucsd_module_t *module = ucsd_module_by_id(space, id);

    *fd_p = module != NULL ? space->ops->open_file(space, module) : -1;
    return *fd_p >= 0 ? UCS_OK : UCS_ERR_NO_ELEM;
}

UCSD_EXPORT ucs_status_t ucsd_module_register(ucsd_space_t *space, const char *name, uint64_t start,
                                              uint64_t end, uint32_t *id_p)
{
    UCSD_KEEP_ERRNO();
    ucsd_range_t range = {start, end};
    ucsd_module_t draft = {.space = space, .path = name, .is_registered = true, .header = start};

    if (name == NULL || start >= end) {
        return UCS_ERR_INVALID_PARAM;
    }
    if (find_loaded(UCSD_LOAD(space->modules), range) != NULL) {
        return UCS_ERR_ALREADY_EXISTS;
    }
    if (!read_headers(&draft)) {
        draft.header = 0;
        draft.bias = start;
        draft.code[0] = range;
    }
    draft.range = range;

    const ucsd_module_t *module = publish(&draft, range);
    if (module == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *id_p = module->id;
    return UCS_OK;
}

UCSD_EXPORT ucs_status_t ucsd_module_unregister(ucsd_space_t *space, uint32_t id)
{
    ucsd_module_t *module = ucsd_module_by_id(space, id);

    if (module == NULL || !module->is_registered) {
        return UCS_ERR_NO_ELEM;
    }
    UCSD_STORE(module->is_unregistered, true);
    return UCS_OK;
}
