/* Binding the stubs of the MPI calls: to the layer for the MPI that is really here, or past it. */
#include "debug/clues.h"
#include "debug/incident.h"
#include "debug/state.h"
#include "mpi/layer.h"
#include "mpi/watchdog.h"
#include "preload/dl_error.h"
#include "preload/imports.h"
#include "preload/rank.h"
#include "preload/startup.h"
#include "preload/weak_mpi.h"
#include "protocol/mpi_families.h"
#include "ucx/log_hook.h"
#include "ucx/repeats.h"
#include "unwind/libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>

#define EXIT_UNDEFINED_SYMBOL 127 /* as the loader has it */

/** Called by the stub of @a name, which from then on jumps to what this leaves in @a target_p. */
void *ucsd_mpi_bind(void **target_p, const char *name, const void *caller);

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static void *library; /* the first MPI that was called */
static const ucsd_mpi_layer_t *layer;

static void *open_module_at(const void *address)
{
    Dl_info module;

    return address != NULL && dladdr(address, &module) != 0
               ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
               : NULL;
}

static void *find_from(const void *address, const char *name)
{
    void *handle = open_module_at(address);
    void *found = handle != NULL ? dlsym(handle, name) : NULL;

    if (handle != NULL) {
        dlclose(handle);
    }
    return found;
}

/* Python loads its MPI where only the extension that needs it can see it. */
static void *find_next(const char *name, const void *caller)
{
    void *next = dlsym(RTLD_NEXT, name) ?: find_from(caller, name);
    const struct link_map *map = NULL;

    /* After a tail call, the caller is not the one that needs it. */
    if (next == NULL) {
        dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &map);
    }
    for (; next == NULL && map != NULL; map = map->l_next) {
        next = map->l_name[0] != '\0' ? find_from(map->l_ld, name) : NULL;
    }
    return next;
}

static void *find_in_mpi(const char *name)
{
    UCSD_KEEP_ERRNO();
    UCSD_KEEP_DL_ERROR();

    /* The program may have its own copy of a variable, and a tool its own version of a function. */
    return (ucsd_starts_with(name, "PMPI_") ? NULL : dlsym(RTLD_DEFAULT, name))
               ?: dlsym(library, name);
}

static void redirect_in_mpi(const char *name, void *replacement)
{
    UCSD_KEEP_ERRNO();

    ucsd_imports_redirect(find_in_mpi("PMPI_Comm_rank"), name, replacement);
}

static UCSD_NOINLINE void report_error(const char *cause, const char *message)
{
    ucontext_t here = {0};

    getcontext(&here);
    ucsd_incident_mpi_error(cause, message, &here);
}

static bool shows_values(void)
{
    return ucsd_state.config.report_variables;
}

static void start(const ucsd_mpi_state_t *state)
{
    ucsd_watch_rank(state);
    ucsd_repeats_watch(state);
    ucsd_watchdog_start(state);
}

static const char *soname_of(void *handle)
{
    const struct link_map *map;
    ElfW(Addr) strings = 0;
    ElfW(Xword) soname = 0;

    if (dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) {
        return "";
    }
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        strings = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : strings;
        soname = entry->d_tag == DT_SONAME ? entry->d_un.d_val : soname;
    }
    return soname != 0 ? (const char *)strings + soname : ucsd_basename(map->l_name);
}

static bool defines(void *mpi, const char *symbol)
{
    return dlsym(mpi, symbol) != NULL;
}

static const ucsd_mpi_layer_t *load_layer(const ucsd_mpi_family_t *family)
{
    static const ucsd_mpi_host_t host = {
        find_in_mpi,  redirect_in_mpi,   start, ucsd_log_hook_blame_socket, report_error,
        shows_values, ucsd_clues_address};
    char name[128];

    ucsd_format(name, sizeof(name), UCSD_MPI_LAYER_PREFIX "%s.so", family->layer);

    const ucsd_mpi_layer_t *found = ucsd_startup_load(name, UCSD_MPI_LAYER_SYMBOL);
    return found != NULL && found->state_size == sizeof(ucsd_mpi_state_t) &&
                   found->version == UCSD_PROTOCOL_VERSION && found->attach(&host)
               ? found
               : NULL;
}

/* A stand-in that runs on one process has no profiling names, and nothing to watch. */
static void choose_layer(void *mpi)
{
    const ucsd_config_t *config = &ucsd_state.config;
    bool is_watched = config->hang_timeout != UCSD_NEVER ||
                      (config->finds_deadlocks && ucsd_state.token[0] != '\0');

    library = mpi;
    ucsd_unbind_weak_calls_missing_from(mpi);
    if (!config->has_mpi_layer || (config->handle_errors == 0 && !is_watched)) {
        return;
    }

    /* Only raw frames need them in this process. For a short program they are not worth it. */
    ucsd_unwinder_load_libraries();

    const ucsd_mpi_family_t *family = ucsd_mpi_family_of(mpi, defines);
    layer = family != NULL ? load_layer(family) : NULL;
    ucsd_state.describe_mpi_call = layer != NULL ? layer->describe_call : NULL;
    if (layer == NULL && ucsd_state.identity.rank == 0 &&
        (is_watched || ucsd_state.token[0] != '\0')) {
        ucsd_warn("there is no MPI layer for %s, so hangs and MPI errors will not be explained; %s",
                  soname_of(mpi),
                  family != NULL ? "build ucs-debug with this MPI's mpicc in PATH"
                                 : "its ABI is neither Open MPI's, MPICH's nor the standard one");
    }
}

void *ucsd_mpi_bind(void **target_p, const char *name, const void *caller)
{
    UCSD_KEEP_ERRNO();
    UCSD_KEEP_DL_ERROR();
    void *next = find_next(name, caller);

    if (next == NULL) {
        ucsd_warn("the program calls %s, which no library defines", name);
        _exit(EXIT_UNDEFINED_SYMBOL);
    }

    /* This handle is never closed: the stub now points into that library. */
    void *mpi =
        open_module_at(find_from(next, "PMPI_Comm_rank") ?: dlsym(RTLD_NEXT, "PMPI_Comm_rank"));
    pthread_mutex_lock(&lock);
    if (library == NULL && mpi != NULL) {
        choose_layer(mpi);
    }
    pthread_mutex_unlock(&lock);
    if (mpi == NULL) {
        open_module_at(next);
    }

    next = layer != NULL && mpi == library ? layer->wrap(name, next) : next;
    UCSD_STORE(*target_p, next);
    return next;
}
