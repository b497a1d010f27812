/* A healthy program, which lists the libraries that it has. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <link.h>
#include <stdio.h>

static int show(struct dl_phdr_info *module, size_t size, void *arg)
{
    (void)size, (void)arg;
    return puts(module->dlpi_name) < 0;
}

int main(void)
{
    return dl_iterate_phdr(show, NULL);
}
