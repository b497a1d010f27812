#include "model/kinds.h"

#include <string.h>

#define ROW(id, ...) {__VA_ARGS__},
const ucsd_verdict_kind_info_t ucsd_verdict_kinds[] = {UCSD_VERDICT_KINDS(ROW)};

ucsd_verdict_kind_t ucsd_verdict_kind_named(const char *name)
{
    for (int kind = 0; kind < UCSD_VERDICT_KIND_COUNT && name != NULL; kind++) {
        if (strcmp(ucsd_verdict_kinds[kind].name, name) == 0) {
            return (ucsd_verdict_kind_t)kind;
        }
    }
    return UCSD_VERDICT_NONE;
}
