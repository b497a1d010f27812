#include "arch/instruction_set.h"

#include <stdio.h>
#include <string.h>

bool ucsd_arch_has_extension(const ucsd_extension_use_t *use)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    bool has_flag = false;
    char word[64];

    while (file != NULL && !has_flag && fscanf(file, "%63s", word) == 1) {
        has_flag = strcmp(word, use->flag) == 0;
    }
    if (file != NULL) {
        fclose(file);
    }
    return has_flag;
}
