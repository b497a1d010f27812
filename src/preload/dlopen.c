/*
 * A libucs that is loaded with RTLD_DEEPBIND calls none of our functions, and takes the signals and
 * the alternate stack of whoever had them. So after such a load we look for it, and undo that.
 *
 * dlopen() searches the paths of whoever calls it. So that this stays the program, our dlopen is a
 * stub under arch/ that jumps to the function chosen here.
 */
#include "debug/state.h"
#include "preload/lifecycle.h"
#include "preload/next.h"
#include "signal/mask.h"
#include "ucx/libucs.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

void *ucsd_choose_dlopen(const char *file, int flags, const void *caller);

/* ---- Undoing what libucs does as it starts ---- */

typedef struct {
    ucsd_kernel_action_t actions[UCSD_SIGNAL_MAX + 1];
    stack_t altstack;
} signal_state_t;

static void save_signals(signal_state_t *saved)
{
    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        ucsd_kernel_sigaction(signo, NULL, &saved->actions[signo]);
    }
    syscall(SYS_sigaltstack, NULL, &saved->altstack);
}

static void take_back_signals(const signal_state_t *saved)
{
    bool has_taken_errors = false;

    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        ucsd_kernel_action_t action = {0};

        ucsd_kernel_sigaction(signo, NULL, &action);
        if (action.handler != saved->actions[signo].handler &&
            ucsd_is_libucs(ucsd_module_path_at(action.handler))) {
            ucsd_kernel_sigaction(signo, &saved->actions[signo], NULL);
            has_taken_errors |= signo != SIGHUP;
        }
    }
    if (has_taken_errors) {
        syscall(SYS_sigaltstack, &saved->altstack, NULL);
    }
}

/* ---- Finding the file that the caller would get ---- */

static void free_search_path(Dl_serinfo **search_p)
{
    free(*search_p);
}

/* The first directory on the search path of the module at @a address that has the file, or "". */
static bool search(const void *address, const char *file, char path[PATH_MAX])
{
    struct link_map *map;
    Dl_serinfo size;
    Dl_info module;

    if (dladdr1(address, &module, (void **)&map, RTLD_DL_LINKMAP) == 0 ||
        dlinfo(map, RTLD_DI_SERINFOSIZE, &size) != 0) {
        return false;
    }

    UCSD_AUTO(free_search_path) Dl_serinfo *directories = malloc(size.dls_size);
    if (directories == NULL) {
        return false;
    }
    *directories = size;
    if (dlinfo(map, RTLD_DI_SERINFO, directories) != 0) {
        return false;
    }

    const Dl_serpath *entries = directories->dls_serpath;
    for (unsigned i = 0; i < directories->dls_cnt; i++) {
        if (ucsd_format(path, PATH_MAX, "%s/%s", entries[i].dls_name, file) &&
            access(path, F_OK) == 0) {
            return true;
        }
    }
    path[0] = '\0';
    return true;
}

/* The loader prefers a variant for this processor, and only it knows which. */
static bool may_have_variants(const char *path)
{
    char variants[PATH_MAX];

    return !ucsd_format(variants, sizeof(variants), "%.*s/glibc-hwcaps",
                        (int)ucsd_dirname_length(path), path) ||
           access(variants, F_OK) == 0;
}

/* The name by which we get the file that @a caller means, perhaps in @a path; or NULL. */
static const char *name_for_us(const char *file, const void *caller, char path[PATH_MAX])
{
    UCSD_KEEP_ERRNO();
    char our_path[PATH_MAX];

    if (strchr(file, '$') != NULL) {
        return NULL;
    }
    if (strchr(file, '/') != NULL) {
        return file;
    }
    if (!search(caller, file, path) || !search(name_for_us, file, our_path)) {
        return NULL;
    }
    if (strcmp(path, our_path) == 0) {
        return file;
    }
    return path[0] == '\0' || may_have_variants(path) ? NULL : path;
}

/* ---- The load ---- */

static int is_named(struct dl_phdr_info *module, size_t size, void *file)
{
    (void)size;
    return strcmp(ucsd_basename(module->dlpi_name), file) == 0;
}

static void *dlopen_and_look(const char *file, int flags, const void *caller)
{
    __typeof__(dlopen) *next = ucsd_next(UCSD_NEXT_DLOPEN);
    signal_state_t saved = {0};
    char path[PATH_MAX];
    const char *name = name_for_us(file, caller, path) ?: file;

    save_signals(&saved);
    void *handle = next(name, flags);
    if (handle != NULL && ucsd_libucs_find() != NULL) {
        UCSD_KEEP_ERRNO();

        take_back_signals(&saved);
        ucsd_lifecycle_look_for_libucs();
    }
    return handle;
}

static UCSD_NOINLINE bool can_load_for(const char *file, const void *caller)
{
    char path[PATH_MAX];

    /* A library of that name that is loaded already comes before any search. */
    return dl_iterate_phdr(is_named, (void *)file) == 0 && name_for_us(file, caller, path) != NULL;
}

void *ucsd_choose_dlopen(const char *file, int flags, const void *caller)
{
    bool may_bring_libucs = (flags & RTLD_DEEPBIND) != 0 && (flags & RTLD_NOLOAD) == 0 &&
                            file != NULL && ucsd_state.config.handle_errors != 0;

    return may_bring_libucs && can_load_for(file, caller) ? (void *)dlopen_and_look
                                                          : ucsd_next(UCSD_NEXT_DLOPEN);
}
