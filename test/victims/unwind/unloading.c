/* One thread loads and unloads ./libplugin.so, while another asks the unwinder about it. */
#include "../check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <ucs-debug/unwind.h>

#define LOADINGS 10000

static _Atomic uint64_t address;
static atomic_int is_done;

static void *ask(void *unused)
{
    ucsd_space_t *space = ucsd_space_self();
    ucsd_function_info_t function;
    ucsd_module_info_t module;
    char name[64];

    for (unsigned round = 0; !is_done; round++) {
        if (ucsd_module_find(space, address, &module) == UCS_OK && round % 64 == 0) {
            ucsd_function_find(space, address, &function);
            ucsd_function_name(space, address, name, sizeof(name), NULL);
        }
    }
    return unused;
}

static void *load(void)
{
    void *plugin = dlopen("./libplugin.so", RTLD_NOW);

    CHECK(plugin != NULL);
    address = *(uint64_t *)dlsym(plugin, "entry");
    return plugin;
}

int main(void)
{
    ucsd_function_info_t function;
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, ask, NULL) == 0);
    for (int i = 0; i < LOADINGS; i++) {
        dlclose(load());
    }
    is_done = 1;
    pthread_join(thread, NULL);

    /* Nothing that was read of half a library may have been kept. */
    load();
    CHECK(ucsd_function_find(ucsd_space_self(), address + 1, &function) == UCS_OK);
    CHECK(function.start == address);
    printf("survived\n");
    return 0;
}
