/* Looks up the addresses on standard input with libbacktrace, which knows only what is loaded. */
#include <backtrace.h>
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

static int print(void *arg, uintptr_t address, const char *file, int line, const char *function)
{
    (void)arg;
    printf("%lx %s %s:%d\n", address, function ?: "??", file ?: "??", line);
    return 0;
}

static void complain(void *arg, const char *message, int error)
{
    (void)arg, (void)error;
    puts(message);
}

int main(int argc, char **argv)
{
    struct link_map *library = argc == 2 ? dlopen(argv[1], RTLD_LAZY) : NULL;
    struct backtrace_state *state = backtrace_create_state(NULL, 0, complain, NULL);
    char line[64];

    while (library != NULL && fgets(line, sizeof(line), stdin) != NULL) {
        backtrace_pcinfo(state, library->l_addr + strtoul(line, NULL, 16), print, complain, NULL);
    }
    return library == NULL;
}
