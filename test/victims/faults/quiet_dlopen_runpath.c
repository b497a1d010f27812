/* Must not interfere: dlopen still searches the RUNPATH of the program that calls it.
 *
 * @build mkdir plugins && gcc -shared -fPIC $SRC -o plugins/libplugin.so
 * @build gcc $SRC -o case -ldl -Wl,--enable-new-dtags,-rpath,$PWD/plugins
 * @end exit 0
 * @stderr empty
 */
#include <dlfcn.h>

int main(void)
{
    void *plugin = dlopen("libplugin.so", RTLD_NOW);

    return !plugin || dlclose(plugin) || !dlopen("libplugin.so", RTLD_NOW | RTLD_DEEPBIND);
}
