/* A core leaves out code. That is read from the mapped files, once they prove to be the same. */
#include "base/sys.h"
#include "capture/core.h"
#include "unwind/module.h"

typedef struct {
    uint64_t image_start;
    int fd; /* -1 if it is missing or differs */
} file_t;

static int core_open_file(ucsd_space_t *space, const ucsd_module_t *module)
{
    const ucsd_core_t *core = (ucsd_core_t *)space;
    bool is_replaced =
        core->executable != NULL && ucsd_range_holds(module->range, core->entry_point);

    return ucsd_module_open_at(module, is_replaced ? core->executable : module->path);
}

static int file_at(ucsd_core_t *core, uint64_t address)
{
    const ucsd_kept_mapping_t *mapping = ucsd_vector_search(&core->mappings, address);
    size_t index = 0;

    if (mapping == NULL || mapping->image_start == 0) {
        return -1;
    }
    for (; index < core->files.count; index++) {
        const file_t *file = ucsd_vector_at(&core->files, index);
        if (file->image_start == mapping->image_start) {
            return file->fd;
        }
    }

    /* While this entry says -1, the headers that identify the file can come only from the core. */
    if (ucsd_vector_push(&core->files, &(file_t){mapping->image_start, -1}) == NULL) {
        return -1;
    }
    const ucsd_module_t *module = ucsd_module_at(&core->space, mapping->image_start);
    int fd = module != NULL ? core_open_file(&core->space, module) : -1;
    ((file_t *)ucsd_vector_at(&core->files, index))->fd = fd;
    return fd;
}

static const ucsd_core_extent_t *extent_at(const ucsd_vector_t *extents, uint64_t address)
{
    const ucsd_core_extent_t *extent = ucsd_vector_search(extents, address);

    return extent != NULL && address < extent->range.end ? extent : NULL;
}

static ucs_status_t core_read(ucsd_space_t *space, uint64_t address, void *buffer, size_t size)
{
    ucsd_core_t *core = (ucsd_core_t *)space;

    for (size_t done = 0; done < size;) {
        uint64_t at = address + done;
        const ucsd_core_extent_t *dumped = extent_at(&core->dumped, at);
        const ucsd_core_extent_t *extent = dumped ?: extent_at(&core->backed, at);
        if (extent == NULL) {
            return UCS_ERR_INVALID_ADDR;
        }

        size_t count = UCSD_MIN(size - done, extent->range.end - at);
        if (!ucsd_read_at(dumped != NULL ? core->fd : file_at(core, at),
                          extent->offset + (at - extent->range.start), (char *)buffer + done,
                          count)) {
            return UCS_ERR_INVALID_ADDR;
        }
        done += count;
    }
    return UCS_OK;
}

static ucs_status_t core_find_mapping(ucsd_space_t *space, uint64_t address,
                                      ucsd_mapping_t *mapping)
{
    return ucsd_mappings_find(&((ucsd_core_t *)space)->mappings, address, mapping);
}

static const ucsd_space_ops_t core_ops = {
    .read = core_read,
    .find_mapping = core_find_mapping,
    .open_file = core_open_file,
};

void ucsd_core_space_init(ucsd_core_t *core)
{
    ucsd_space_init(&core->space, &core_ops);
    core->files = UCSD_VECTOR_OF(file_t);
}

void ucsd_core_space_release(ucsd_core_t *core)
{
    for (size_t i = 0; i < core->files.count; i++) {
        ucsd_close(((file_t *)ucsd_vector_at(&core->files, i))->fd);
    }
    ucsd_vector_release(&core->files);
    ucsd_space_release(&core->space);
}
