/* Whether a return address fits the function that is said to return there. */
#ifndef UCSD_UNWIND_CALL_FIT_H
#define UCSD_UNWIND_CALL_FIT_H

#include "unwind/space.h"

typedef enum {
    UCSD_FIT_IMPOSSIBLE,
    UCSD_FIT_POSSIBLE, /* the call is indirect, or what it calls ends in an indirect jump */
    UCSD_FIT_CERTAIN   /* it calls that function, perhaps through a stub or tail calls */
} ucsd_call_fit_t;

/** Can the call before a plausible @a return_address lead to the function holding @a callee? */
ucsd_call_fit_t ucsd_call_fit(ucsd_space_t *space, uint64_t return_address, uint64_t callee);

#endif
