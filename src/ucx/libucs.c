#include "ucx/libucs.h"

#include "debug/state.h"
#include "ucx/log_hook.h"

#include <dlfcn.h>
#include <link.h>

static void *attached;

bool ucsd_is_libucs(const char *path)
{
    const char *name = ucsd_basename(path);

    return ucsd_starts_with(name, "libucs.so") ||
           (ucsd_starts_with(name, "libucs-") && !ucsd_starts_with(name, "libucs-debug"));
}

static int check_module(struct dl_phdr_info *module, size_t size, void *path_p)
{
    (void)size;
    if (!ucsd_is_libucs(module->dlpi_name)) {
        return 0;
    }
    *(const char **)path_p = module->dlpi_name;
    return 1;
}

const char *ucsd_libucs_find(void)
{
    const char *path = NULL;

    dl_iterate_phdr(check_module, &path);
    return path;
}

static void take_over(void *handle)
{
    const ucsd_config_t *config = &ucsd_state.config;
    ucs_status_t (*set_option)(const char *, const char *) =
        dlsym(handle, "ucs_global_opts_set_value");

    /* Where it calls its own ucs_handle_error(), that is now silent, and we report the abort(). */
    if (set_option != NULL) {
        set_option("LOG_LEVEL_TRIGGER", ucsd_ucx_level_names[config->log_level_trigger]);
        if (config->handle_errors != 0) {
            set_option("HANDLE_ERRORS", "none");
        }
    }
    if (config->handle_errors != 0) {
        ucsd_log_hook_install(handle);
    }
}

void ucsd_libucs_attach(const char *path)
{
    /* Open MPI loads it locally, out of dlsym's reach. This also runs a pending constructor. */
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);

    if (handle != NULL) {
        if (__atomic_exchange_n(&attached, handle, __ATOMIC_ACQ_REL) != handle) {
            take_over(handle);
        }
        dlclose(handle);
    }
}

void ucsd_libucs_detach(void)
{
    UCSD_STORE(attached, NULL);
}
