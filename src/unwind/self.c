/* The address space of the calling process, read without locks and without ever faulting. */
#include "base/sys.h"
#include "base/text.h"
#include "unwind/libraries.h"
#include "unwind/maps.h"
#include "unwind/module.h"

#include <sys/auxv.h>

/* Deeper stacks still unwind, with a system call for each read. */
#define DIRECT_STACK_MAX ((uint64_t)256 << 20)

static ucsd_space_t self;
static uint64_t program_headers;
static uint64_t initial_stack;

/* The part of this thread's own stack that was seen to be readable. It lasts as the thread does. */
static UCSD_THREAD_LOCAL ucsd_range_t own_stack;

static ucs_status_t self_read(ucsd_space_t *space, uint64_t address, void *buffer, size_t size)
{
    UCSD_KEEP_ERRNO();

    (void)space;
    return ucsd_read_own_memory(address, buffer, size) ? UCS_OK : UCS_ERR_INVALID_ADDR;
}

/* Being mapped is checked first, because reading below the main stack would make it grow. */
static bool is_stack_page(uint64_t page)
{
    unsigned char residence;

    return syscall(SYS_mincore, page, UCSD_PAGE_SIZE, &residence) == 0 && ucsd_is_readable(page);
}

static ucsd_range_t self_direct_stack(uint64_t sp)
{
    if (ucsd_range_holds(own_stack, sp)) {
        return own_stack;
    }

    UCSD_KEEP_ERRNO();
    if (own_stack.end == 0) {
        /* glibc puts a new thread's TLS just above its stack. */
        uint64_t top = ucsd_gettid() == ucsd_getpid() ? initial_stack : (uint64_t)&own_stack;
        own_stack.start = ucsd_page_of(top);
        UCSD_STORE(own_stack.end, top);
    }

    /* A guard page or a hole lies between our stack and any other, such as a coroutine's. */
    while (sp < own_stack.start && own_stack.end - sp <= DIRECT_STACK_MAX &&
           is_stack_page(own_stack.start - UCSD_PAGE_SIZE)) {
        own_stack.start -= UCSD_PAGE_SIZE;
    }
    return own_stack;
}

static bool find_object(uint64_t address, ucsd_loaded_object_t *object)
{
    return ucsd_libraries.find_object != NULL &&
           ucsd_libraries.find_object((void *)address, object) == 0;
}

/* For when no descriptor is left, or /proc is not mounted. */
static ucs_status_t ask_the_loader(uint64_t address, ucsd_mapping_t *mapping)
{
    ucsd_loaded_object_t object;

    if (!find_object(address, &object)) {
        return UCS_ERR_NO_ELEM;
    }

    mapping->range = (ucsd_range_t){(uint64_t)object.start, (uint64_t)object.end};
    mapping->image_start = ucsd_page_of(mapping->range.start);
    mapping->is_executable = false;
    ucsd_mapping_set_path(mapping, object.link_map->l_name);
    if (mapping->path[0] == '\0') {
        long length = syscall(SYS_readlinkat, (long)AT_FDCWD, "/proc/self/exe", mapping->path,
                              sizeof(mapping->path) - 1);
        mapping->path[UCSD_MAX(length, 0)] = '\0';
        mapping->image_start = ucsd_page_of(program_headers);
    }
    return UCS_OK;
}

static ucs_status_t self_find_mapping(ucsd_space_t *space, uint64_t address,
                                      ucsd_mapping_t *mapping)
{
    UCSD_KEEP_ERRNO();
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open("/proc/thread-self/maps");
    ucsd_maps_reader_t reader;

    (void)space;
    ucsd_maps_init(&reader, fd, mapping);
    while (ucsd_maps_next(&reader, mapping) && mapping->range.start <= address) {
        if (address < mapping->range.end) {
            return UCS_OK;
        }
    }
    return ask_the_loader(address, mapping);
}

static int self_open_file(ucsd_space_t *space, const ucsd_module_t *module)
{
    (void)space;
    return ucsd_module_open_at(module, ucsd_range_holds(module->range, program_headers)
                                           ? "/proc/thread-self/exe"
                                           : module->path);
}

/* After dlclose, another library often gets the same address and even the same link_map. */
static uint64_t self_fingerprint(ucsd_space_t *space, const ucsd_module_t *module)
{
    ucsd_loaded_object_t object;
    uint64_t words[32];
    uint64_t hash = UCSD_HASH_SEED;

    if (ucsd_range_holds(module->range, program_headers) ||
        ucsd_range_holds(module->range, (uint64_t)&syscall)) {
        return 1; /* neither the program nor libc is ever unloaded */
    }

    size_t count = module->build_id_address != 0 ? 2 : UCSD_COUNT(words);
    uint64_t address = module->build_id_address != 0 ? module->build_id_address : module->header;
    if (find_object(module->header, &object) && (uint64_t)object.start == module->header &&
        address + count * UCSD_WORD <= module->header + UCSD_PAGE_SIZE) {
        memcpy(words, (const void *)address, count * UCSD_WORD);
        hash = ucsd_hash(hash, object.link_map->l_name, strlen(object.link_map->l_name));
    } else if (!ucsd_space_get(space, address, words, count * UCSD_WORD)) {
        return 0;
    }
    return ucsd_hash(hash, words, count * UCSD_WORD) | 1;
}

static const ucsd_space_ops_t self_ops = {
    .read = self_read,
    .find_mapping = self_find_mapping,
    .open_file = self_open_file,
    .fingerprint = self_fingerprint,
    .direct_stack = self_direct_stack,
};

void ucsd_space_self_init(void)
{
    program_headers = getauxval(AT_PHDR);
    initial_stack = getauxval(AT_RANDOM); /* those bytes lie above the first frame */
    ucsd_space_init(&self, &self_ops);
}

UCSD_EXPORT ucsd_space_t *ucsd_space_self(void)
{
    return &self;
}
