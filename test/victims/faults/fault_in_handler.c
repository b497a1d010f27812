/* Our own handler faults, in the unwinder. The first signal still kills.
 *
 * @build gcc -O0 -g -D_GNU_SOURCE $SRC -o case
 * @end SIGABRT
 * @stderr Caught signal 6
 * @absent Caught signal 11
 * @absent #0 
 */
#include "fault.h"

#include <string.h>

static int is_broken;

/* This replaces a function with which the unwinder reads the maps. */
size_t strcspn(const char *text, const char *rejected)
{
    size_t length = 0;

    if (is_broken && strcmp(rejected, "- ") == 0) {
        *nowhere = 1;
    }
    while (strchr(rejected, text[length]) == NULL) {
        length++;
    }
    return length;
}

int main(void)
{
    refuse(SYS_clone);
    is_broken = 1;
    abort();
}
