/* Walking a stack: the inside of a ucsd_cursor_t. */
#ifndef UCSD_UNWIND_WALK_H
#define UCSD_UNWIND_WALK_H

#include "unwind/site.h"

typedef struct __attribute__((may_alias)) {
    ucsd_space_t *space;
    ucsd_regs_t regs;
    ucsd_site_t site;
    ucsd_range_t direct_stack;
    uint64_t location; /* where the ip was read from, or 0 */
    ucsd_method_t method;
    uint16_t stack_switches;
    uint16_t arrival; /* the ucsd_arrival_t of the next return address */
} ucsd_walk_t;

/** Why a recipe did or did not lead to a caller. */
typedef enum {
    UCSD_FOLLOW_OK,
    UCSD_FOLLOW_END,
    UCSD_FOLLOW_NO_RECIPE, /* or it needs a register whose value is lost */
    UCSD_FOLLOW_UNREADABLE,
    UCSD_FOLLOW_BAD_RETURN /* the word at caller->location is no return address */
} ucsd_follow_t;

void ucsd_walk_init(ucsd_walk_t *walk, ucsd_space_t *space, const ucsd_regs_t *regs);

/** Move to the caller, by the first of these that works: CFI, analysis, frame pointer, scan. */
ucsd_step_t ucsd_walk_step(ucsd_walk_t *walk);

/** The first two rungs, which do not guess. */
ucsd_follow_t ucsd_walk_follow(const ucsd_walk_t *walk, ucsd_walk_t *caller);

/** Look up the ip that @a caller has just been given. False if nothing can return there. */
bool ucsd_walk_arrive(ucsd_walk_t *caller);

bool ucsd_walk_read(const ucsd_walk_t *walk, uint64_t address, uint64_t *word_p);

static inline uint64_t ucsd_walk_ip(const ucsd_walk_t *walk)
{
    return walk->regs.value[UCSD_REG_IP];
}

static inline uint64_t ucsd_walk_sp(const ucsd_walk_t *walk)
{
    return walk->regs.value[UCSD_REG_SP];
}

static inline bool ucsd_walk_knows(const ucsd_walk_t *walk, unsigned reg)
{
    return ucsd_regs_knows(&walk->regs, reg);
}

/** An address inside the instruction that the frame is at: in a calling frame, the call. */
static inline uint64_t ucsd_walk_position(const ucsd_walk_t *walk)
{
    return ucsd_walk_ip(walk) - (walk->site.kind == UCSD_SITE_AFTER_CALL);
}

#endif
