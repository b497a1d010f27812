#include "remote/process_space.h"

#include "base/sys.h"
#include "remote/os.h"
#include "unwind/maps.h"
#include "unwind/module.h"

#include <string.h>

/* A divisor of every page size, so that a block is readable either whole or not at all. */
#define BLOCK_BYTES   ((size_t)1 << 12)
#define CACHED_BLOCKS 256

/* Frames further out seldom change while a process is read. */
#define STACK_COPY_MAX ((uint64_t)256 << 10)

typedef struct ucsd_block {
    uint64_t tag; /* its address + 1, so that 0 is empty */
    bool is_readable;
    uint8_t bytes[BLOCK_BYTES];
} block_t;

static ucs_status_t process_read(ucsd_space_t *space, uint64_t address, void *buffer, size_t size)
{
    ucsd_process_space_t *process = (ucsd_process_space_t *)space;
    const ucsd_stack_copy_t *copy = ucsd_vector_search(&process->stacks, address);
    int fd = process->files.memory;

    if (copy != NULL && address + size <= copy->range.end) {
        memcpy(buffer, copy->bytes + (address - copy->range.start), size);
        return UCS_OK;
    }
    if (process->cache == NULL || size > BLOCK_BYTES) {
        return ucsd_read_at(fd, address, buffer, size) ? UCS_OK : UCS_ERR_INVALID_ADDR;
    }
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % BLOCK_BYTES;
        uint64_t start = address + done - offset;
        size_t count = UCSD_MIN(size - done, BLOCK_BYTES - offset);
        block_t *block = &process->cache[start / BLOCK_BYTES % CACHED_BLOCKS];

        if (block->tag != start + 1) {
            block->tag = start + 1;
            block->is_readable = ucsd_read_at(fd, start, block->bytes, BLOCK_BYTES);
        }
        if (!block->is_readable) {
            return UCS_ERR_INVALID_ADDR;
        }
        memcpy((char *)buffer + done, block->bytes + offset, count);
        done += count;
    }
    return UCS_OK;
}

ucsd_stack_copy_t ucsd_stack_copy(const ucsd_process_space_t *process, uint64_t sp)
{
    const ucsd_kept_mapping_t *mapping = ucsd_vector_search(&process->mappings, sp);

    if (mapping == NULL || sp >= mapping->range.end) {
        return (ucsd_stack_copy_t){0};
    }

    size_t size = UCSD_MIN(mapping->range.end - sp, STACK_COPY_MAX);
    ucsd_stack_copy_t copy = {{sp, sp + size}, ucsd_pages_alloc(size)};
    if (copy.bytes == NULL || !ucsd_read_at(process->files.memory, sp, copy.bytes, size)) {
        ucsd_stack_copy_free(&copy);
        return (ucsd_stack_copy_t){0};
    }
    return copy;
}

void ucsd_stack_copy_free(const ucsd_stack_copy_t *copy)
{
    ucsd_pages_free(copy->bytes, copy->range.end - copy->range.start);
}

void ucsd_process_space_forget_stacks(ucsd_process_space_t *process)
{
    for (size_t i = 0; i < process->stacks.count; i++) {
        ucsd_stack_copy_free(ucsd_vector_at(&process->stacks, i));
    }
    ucsd_vector_release(&process->stacks);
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
    process->stacks = UCSD_VECTOR_OF(ucsd_stack_copy_t);
    process->cache = ucsd_arena_alloc(arena, CACHED_BLOCKS * sizeof(block_t));

    ucsd_maps_init(&reader, files.maps, &mapping);
    while (ucsd_maps_next(&reader, &mapping)) {
        if (!ucsd_mappings_add(&process->mappings, arena, &mapping)) {
            return UCS_ERR_NO_MEMORY;
        }
    }
    return process->mappings.count > 0 && fcntl(files.memory, F_GETFD) >= 0 ? UCS_OK
                                                                            : UCS_ERR_REJECTED;
}

void ucsd_process_files_close(ucsd_process_files_t files)
{
    ucsd_close(files.memory);
    ucsd_close(files.maps);
    ucsd_close(files.executable);
}

void ucsd_process_space_release(ucsd_process_space_t *process)
{
    ucsd_process_files_close(process->files);
    ucsd_process_space_forget_stacks(process);
    ucsd_vector_release(&process->mappings);
    ucsd_space_release(&process->space);
}
