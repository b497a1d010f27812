/* What the code from some address on says about how deep the stack must be at that address. */
#ifndef UCSD_ARCH_X86_64_UNWIND_LOOKAHEAD_H
#define UCSD_ARCH_X86_64_UNWIND_LOOKAHEAD_H

#include "arch/x86_64/unwind/instruction.h"

typedef struct {
    int64_t pushed;     /* bytes, net, up to where the look ended */
    uint64_t joined;    /* the known address at which it ended, or 0 */
    bool returns;       /* it ended at a return */
    bool has_prologue;  /* it pushed something before anything else of note */
    bool needs_a_frame; /* it pops what it never pushed, or uses an RBP that it never set */
    bool calls;
    int64_t pushed_at_call; /* at the first call */
} ucsd_lookahead_t;

/** Follow one path, through jumps and past branches, until @a is_known (may be NULL) says so. */
void ucsd_look_ahead(ucsd_window_t *code, uint64_t start, ucsd_range_t bounds,
                     bool (*is_known)(uint64_t address, void *arg), void *arg,
                     ucsd_lookahead_t *result);

/** The ABI aligns the stack to 16 bytes at a call. Whether starting at @a depth obeys that. */
static inline bool ucsd_lookahead_is_aligned(const ucsd_lookahead_t *ahead, int64_t depth)
{
    return !ahead->calls || (depth + ahead->pushed_at_call) % 16 == 0;
}

/** In rising order. */
typedef enum {
    UCSD_ENTRY_NO,
    UCSD_ENTRY_MAYBE,
    UCSD_ENTRY_YES,
    UCSD_ENTRY_WITH_PROLOGUE
} ucsd_entry_fit_t;

/** How well the start of @a range fits an entry point, where only a return address is pushed. */
ucsd_entry_fit_t ucsd_weigh_entry(ucsd_window_t *code, ucsd_range_t range);

#endif
