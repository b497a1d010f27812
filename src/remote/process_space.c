#include "remote/process_space.h"

#include "base/sys.h"
#include "remote/os.h"
#include "unwind/maps.h"
#include "unwind/module.h"

#include <string.h>

#define CACHED_PAGES 256

typedef struct ucsd_page {
    uint64_t tag; /* its address + 1, so that 0 is empty */
    bool is_readable;
    uint8_t bytes[UCSD_PAGE_SIZE];
} page_t;

static ucs_status_t process_read(ucsd_space_t *space, uint64_t address, void *buffer, size_t size)
{
    ucsd_process_space_t *process = (ucsd_process_space_t *)space;
    int fd = process->files.memory;

    if (process->pages == NULL || size > UCSD_PAGE_SIZE) {
        return ucsd_read_at(fd, address, buffer, size) ? UCS_OK : UCS_ERR_INVALID_ADDR;
    }
    for (size_t done = 0; done < size;) {
        uint64_t start = ucsd_page_of(address + done);
        size_t offset = address + done - start;
        size_t count = UCSD_MIN(size - done, UCSD_PAGE_SIZE - offset);
        page_t *page = &process->pages[start / UCSD_PAGE_SIZE % CACHED_PAGES];

        if (page->tag != start + 1) {
            page->tag = start + 1;
            page->is_readable = ucsd_read_at(fd, start, page->bytes, UCSD_PAGE_SIZE);
        }
        if (!page->is_readable) {
            return UCS_ERR_INVALID_ADDR;
        }
        memcpy((char *)buffer + done, page->bytes + offset, count);
        done += count;
    }
    return UCS_OK;
}

static ucs_status_t process_find_mapping(ucsd_space_t *space, uint64_t address,
                                         ucsd_mapping_t *mapping)
{
    return ucsd_mappings_find(&((ucsd_process_space_t *)space)->mappings, address, mapping);
}

static int process_open_file(ucsd_space_t *space, const ucsd_module_t *module)
{
    const ucsd_process_space_t *process = (ucsd_process_space_t *)space;
    const ucsd_kept_mapping_t *first = ucsd_vector_search(&process->mappings, module->header);
    char path[PATH_MAX + 64];

    /* The executable stays open after it is deleted or rebuilt. */
    int fd = ucsd_module_open_at(module, module->path);
    if (fd < 0 && ucsd_module_matches_file(module, process->files.executable)) {
        fd = fcntl(process->files.executable, F_DUPFD_CLOEXEC, 0);
    }
    for (unsigned attempt = 0; fd < 0 && first != NULL &&
                               ucsd_os.other_path(process->pid, first, attempt, path, sizeof(path));
         attempt++) {
        fd = ucsd_module_open_at(module, path);
    }
    return fd;
}

static const ucsd_space_ops_t process_ops = {
    .read = process_read,
    .find_mapping = process_find_mapping,
    .open_file = process_open_file,
};

ucs_status_t ucsd_process_space_init(ucsd_process_space_t *process, pid_t pid,
                                     ucsd_process_files_t files)
{
    ucsd_arena_t *arena = &process->space.arena;
    ucsd_maps_reader_t reader;
    ucsd_mapping_t mapping;

    ucsd_space_init(&process->space, &process_ops);
    process->pid = pid;
    process->files = files;
    process->mappings = UCSD_VECTOR_OF(ucsd_kept_mapping_t);
    process->pages = ucsd_arena_alloc(arena, CACHED_PAGES * sizeof(page_t));

    ucsd_maps_init(&reader, files.maps, &mapping);
    while (ucsd_maps_next(&reader, &mapping)) {
        if (!ucsd_mappings_add(&process->mappings, arena, &mapping)) {
            return UCS_ERR_NO_MEMORY;
        }
    }
    return process->mappings.count > 0 && fcntl(files.memory, F_GETFD) >= 0 ? UCS_OK
                                                                            : UCS_ERR_REJECTED;
}

void ucsd_process_space_release(ucsd_process_space_t *process)
{
    ucsd_close(process->files.memory);
    ucsd_close(process->files.maps);
    ucsd_close(process->files.executable);
    ucsd_vector_release(&process->mappings);
    ucsd_space_release(&process->space);
}
