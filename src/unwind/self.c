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
static uint64_t loader_base;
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

    return syscall(SYS_mincore, page, ucsd_page_size(), &residence) == 0 && ucsd_is_readable(page);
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
           is_stack_page(own_stack.start - ucsd_page_size())) {
        own_stack.start -= ucsd_page_size();
    }
    return own_stack;
}

static bool find_object(uint64_t address, ucsd_loaded_object_t *object)
{
    return ucsd_libraries.find_object != NULL &&
           ucsd_libraries.find_object((void *)address, object) == 0;
}

/* dlclose frees the link_map and the name, and another thread may call it at any moment. */
static bool read_name(const ucsd_loaded_object_t *object, char *name, size_t size)
{
    ucsd_loaded_object_t after;
    uint64_t address;

    return ucsd_read_own_memory((uint64_t)&object->link_map->l_name, &address, sizeof(address)) &&
           ucsd_read_own_string(address, name, size) &&
           find_object((uint64_t)object->start, &after) && after.link_map == object->link_map;
}

/* For when no descriptor is left, or /proc is not mounted. */
static ucs_status_t ask_the_loader(uint64_t address, ucsd_mapping_t *mapping)
{
    ucsd_loaded_object_t object;

    if (!find_object(address, &object) ||
        !read_name(&object, mapping->path, sizeof(mapping->path))) {
        return UCS_ERR_NO_ELEM;
    }

    mapping->range = (ucsd_range_t){(uint64_t)object.start, (uint64_t)object.end};
    mapping->image_start = ucsd_page_of(mapping->range.start);
    mapping->is_executable = false;
    mapping->is_deleted = false;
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

/* What the loader lists before itself was loaded with the program, and dlclose leaves it alone. */
static bool self_is_permanent(const ucsd_module_t *module)
{
    ucsd_loaded_object_t loader;

    if (ucsd_range_holds(module->range, program_headers) ||
        ucsd_range_holds(module->range, (uint64_t)&syscall)) {
        return true;
    }
    for (const struct link_map *map = find_object(loader_base, &loader) ? loader.link_map : NULL;
         map != NULL; map = map->l_prev) {
        if (ucsd_range_holds(module->range, (uint64_t)map->l_ld)) {
            return true;
        }
    }
    return false;
}

/* After dlclose, another library often gets the same address and even the same link_map. */
static uint64_t self_fingerprint(ucsd_space_t *space, const ucsd_module_t *module, bool is_in_use)
{
    UCSD_KEEP_ERRNO();
    ucsd_loaded_object_t object;
    uint64_t words[32];
    char copied_name[256] = "";
    const char *name = copied_name;
    size_t size = module->build_id_address != 0 ? 2 * sizeof(*words) : sizeof(words);
    uint64_t address = module->build_id_address != 0 ? module->build_id_address : module->header;
    bool is_listed =
        find_object(module->header, &object) && (uint64_t)object.start == module->header;

    /* Plain loads spare a warm step every system call, but fault if the library goes away. */
    if (is_in_use && is_listed && address + size <= module->header + ucsd_page_size()) {
        memcpy(words, (const void *)address, size);
        name = object.link_map->l_name;
    } else if (!ucsd_space_get(space, address, words, size) ||
               (is_listed && !read_name(&object, copied_name, sizeof(copied_name)))) {
        return 0;
    }

    uint64_t hash = ucsd_hash(UCSD_HASH_SEED, name, strnlen(name, sizeof(copied_name) - 1));
    return ucsd_hash(hash, words, size) | 1;
}

static const ucsd_space_ops_t self_ops = {
    .read = self_read,
    .find_mapping = self_find_mapping,
    .open_file = self_open_file,
    .fingerprint = self_fingerprint,
    .is_permanent = self_is_permanent,
    .direct_stack = self_direct_stack,
};

void ucsd_space_self_init(void)
{
    program_headers = getauxval(AT_PHDR);
    loader_base = getauxval(AT_BASE);
    initial_stack = getauxval(AT_RANDOM); /* those bytes lie above the first frame */
    ucsd_space_init(&self, &self_ops);
}

UCSD_EXPORT ucsd_space_t *ucsd_space_self(void)
{
    return &self;
}
