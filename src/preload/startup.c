#include "preload/startup.h"

#include "debug/state.h"
#include "preload/dl_error.h"
#include "protocol/environment.h"
#include "signal/valgrind.h"
#include "unwind/libraries.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>

static ucsd_arena_t arena;
static char directory[PATH_MAX]; /* of this library */

static bool find_own_directory(void)
{
    Dl_info self;

    if (directory[0] == '\0' && dladdr(&arena, &self) != 0 &&
        realpath(self.dli_fname, directory) != NULL) {
        directory[ucsd_dirname_length(directory)] = '\0';
    }
    return directory[0] != '\0';
}

bool ucsd_startup_find_command(char *path, size_t size)
{
    static const char *const places[] = {UCSD_LIBDIR_TO_BINDIR, "../bin" /* in the build tree */};

    for (size_t i = 0; i < UCSD_COUNT(places) && find_own_directory(); i++) {
        if (ucsd_format(path, size, "%s/%s/ucs-debug", directory, places[i]) &&
            access(path, X_OK) == 0) {
            return true;
        }
    }
    path[0] = '\0';
    return false;
}

const void *ucsd_startup_load(const char *name, const char *symbol)
{
    UCSD_KEEP_DL_ERROR();
    char path[PATH_MAX];

    if (!find_own_directory() || !ucsd_format(path, sizeof(path), "%s/%s", directory, name)) {
        return NULL;
    }

    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return handle != NULL ? dlsym(handle, symbol) : NULL;
}

static char **copy_environment(void)
{
    static const char *const dropped[] = {"LD_PRELOAD=", "LD_AUDIT=", "LD_DEBUG=", NULL};
    size_t count = 0;

    while (environ != NULL && environ[count] != NULL) {
        count++;
    }

    char **copy = ucsd_arena_alloc(&arena, (count + 1) * sizeof(*copy));
    for (size_t i = 0, kept = 0; copy != NULL && i < count; i++) {
        if (!ucsd_starts_with_one_of(environ[i], dropped)) {
            copy[kept++] = ucsd_arena_strdup(&arena, environ[i]);
        }
    }
    return copy;
}

static void load_unwinders_libraries(void)
{
    UCSD_KEEP_DL_ERROR();

    ucsd_unwinder_load_libraries();
}

void ucsd_startup_survey(void)
{
    const char *token = secure_getenv(UCSD_TOKEN_VARIABLE);

    ucsd_under_valgrind = strstr(getenv("LD_PRELOAD") ?: "", "/vgpreload_") != NULL;
    ucsd_state.identity.pid = ucsd_getpid();
    ucsd_identity_read_rank(&ucsd_state.identity, environ);
    ucsd_format(ucsd_state.token, sizeof(ucsd_state.token), "%s", token != NULL ? token : "");
    ucsd_format(ucsd_state.launcher, sizeof(ucsd_state.launcher), "%s",
                getenv(UCSD_LAUNCHER_VARIABLE) ?: "");
    ucsd_unwinder_start();
    ucsd_state.load_unwinders_libraries = load_unwinders_libraries;
    ucsd_state.can_unwind = true;

    /* A set-user-ID program would lend the reporter its privileges. */
    if (getauxval(AT_SECURE) == 0) {
        ucsd_state.environment = copy_environment();
        ucsd_startup_find_command(ucsd_state.reporter, sizeof(ucsd_state.reporter));
    }
}

static void warn_once(const ucsd_setting_t *setting, void *arg)
{
    static char warned_here[32 * UCSD_SETTING_KEY_SIZE];
    const char *warned_by_run = getenv(UCSD_WARNED_VARIABLE);
    char key[UCSD_SETTING_KEY_SIZE];

    (void)arg;
    if (setting->problem == NULL) {
        return;
    }

    ucsd_setting_key(setting, key);
    if (strstr(warned_here, key) == NULL &&
        (warned_by_run == NULL || strstr(warned_by_run, key) == NULL)) {
        size_t length = strlen(warned_here);

        ucsd_format(warned_here + length, sizeof(warned_here) - length, "%s,", key);
        ucsd_setting_warn(setting);
    }
}

void ucsd_startup_configure(const char *libucs)
{
    ucsd_config_t config = {0};

    ucsd_config_load(&config, &(ucsd_config_sources_t){.libucs = libucs, .observe = warn_once});
    ucsd_state.config = config;
}
