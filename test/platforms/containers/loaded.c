/* A healthy program, which lists its libraries; with an argument, after a backtrace. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <link.h>
#include <stdio.h>

signed char ucs_debug_backtrace_create(void **backtrace_p, int strip) __attribute__((weak));

static int show(struct dl_phdr_info *module, size_t size, void *arg)
{
    (void)size, (void)arg;
    return puts(module->dlpi_name) < 0;
}

int main(int argc, char **argv)
{
    void *backtrace;

    (void)argv;
    if (argc > 1 && ucs_debug_backtrace_create(&backtrace, 0) != 0) {
        return 1;
    }
    return dl_iterate_phdr(show, NULL);
}
