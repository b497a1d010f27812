/*
 * Seeing a large allocation fail, and where a C++ exception is thrown. Only the executable's own
 * calls come here, so libraries and whatever replaces malloc() work as they did.
 */
#include "debug/clues.h"
#include "preload/imports.h"
#include "preload/rank.h"

#include <dlfcn.h>
#include <sys/auxv.h>

/* A smaller request is passed on by a jump, which costs next to nothing and leaves no frame. */
#define LARGE ((size_t)16 << 20)

static void *(*next_malloc)(size_t size);
static void *(*next_calloc)(size_t count, size_t size);
static void *(*next_realloc)(void *old, size_t size);
static void (*next_throw)(void *object, void *type, void (*destroy)(void *));

static void *check(void *memory, size_t size, const void *caller)
{
    if (memory == NULL) {
        ucsd_failed_allocation =
            (ucsd_mishap_t){.return_address = (uint64_t)caller, .time = ucsd_now(), .size = size};
    }
    return memory;
}

static void *on_malloc(size_t size)
{
    if (size < LARGE) {
        return next_malloc(size);
    }
    return check(next_malloc(size), size, __builtin_return_address(0));
}

static void *on_calloc(size_t count, size_t size)
{
    size_t total;

    if (__builtin_mul_overflow(count, size, &total)) {
        total = SIZE_MAX;
    }
    if (total < LARGE) {
        return next_calloc(count, size);
    }
    return check(next_calloc(count, size), total, __builtin_return_address(0));
}

static void *on_realloc(void *old, size_t size)
{
    if (size < LARGE) {
        return next_realloc(old, size);
    }
    return check(next_realloc(old, size), size, __builtin_return_address(0));
}

static void on_throw(void *object, void *type, void (*destroy)(void *))
{
    ucsd_latest_throw = (ucsd_mishap_t){.return_address = (uint64_t)__builtin_return_address(0),
                                        .time = ucsd_now(),
                                        .object = (uint64_t)object,
                                        .type = (uint64_t)type};
    next_throw(object, type, destroy);
}

static const void *base_of(const void *address)
{
    Dl_info module;

    return dladdr(address, &module) != 0 ? module.dli_fbase : NULL;
}

/* An address in the executable is its own definition, or a stub that would lead back here. */
static void intercept(const char *name, const void *replacement, void **next_p)
{
    const void *executable = (const void *)getauxval(AT_ENTRY);

    *next_p = dlsym(RTLD_DEFAULT, name);
    if (*next_p != NULL && base_of(*next_p) != base_of(executable)) {
        ucsd_imports_redirect_calls(executable, name, replacement);
    }
}

void ucsd_watch_mishaps(void)
{
    intercept("malloc", on_malloc, (void **)&next_malloc);
    intercept("calloc", on_calloc, (void **)&next_calloc);
    intercept("realloc", on_realloc, (void **)&next_realloc);
    intercept("__cxa_throw", on_throw, (void **)&next_throw);
}
