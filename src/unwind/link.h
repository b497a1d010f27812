/* Whether a return address fits the function that is said to return there. */
#ifndef UCSD_UNWIND_LINK_H
#define UCSD_UNWIND_LINK_H

#include "unwind/space.h"

typedef enum {
    UCSD_LINK_IMPOSSIBLE,
    UCSD_LINK_POSSIBLE, /* the call is indirect, or what it calls ends in an indirect jump */
    UCSD_LINK_CERTAIN   /* it calls that function, perhaps through a stub or tail calls */
} ucsd_link_t;

/** Can the call before a plausible @a return_address lead to the function holding @a callee? */
ucsd_link_t ucsd_link_check(ucsd_space_t *space, uint64_t return_address, uint64_t callee);

#endif
