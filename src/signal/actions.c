#include "signal/actions.h"

#include "arch/signal.h"

/* A stand-in that replaces an action sets these to suit itself. One that forwards adds the first.
 */
#define OWN_FLAGS     (SA_SIGINFO | SA_ONSTACK | SA_RESTART)
#define CHANGED_FLAGS (OWN_FLAGS | SA_NODEFER | SA_RESETHAND)

/* clang-format off */
#define FOR_EACH_STAND_IN(X)                                                                       \
    X(0)  X(1)  X(2)  X(3)  X(4)  X(5)  X(6)  X(7)  X(8)  X(9)  X(10) X(11) X(12) X(13) X(14) X(15) \
    X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
/* clang-format on */

#define STAND_IN_COUNT 32

/* The last few are kept for the default action, so that a program with many handlers is reported.
 */
#define FORWARDING_MAX 24

static ucsd_stand_in_t stand_ins[STAND_IN_COUNT];
static bool is_bound[STAND_IN_COUNT];
static size_t claimed_count;

#define DEFINE_ENTRY(number)                                                                       \
    static void stand_in_##number(int signo, siginfo_t *info, void *context)                       \
    {                                                                                              \
        ucsd_handlers_receive(signo, info, context, &stand_ins[number]);                           \
    }
#define NAME_ENTRY(number) stand_in_##number,

FOR_EACH_STAND_IN(DEFINE_ENTRY)

static void (*const entries[STAND_IN_COUNT])(int, siginfo_t *,
                                             void *) = {FOR_EACH_STAND_IN(NAME_ENTRY)};

const ucsd_stand_in_t *ucsd_stand_in_at(sighandler_t handler)
{
    for (size_t i = 0; i < STAND_IN_COUNT; i++) {
        if ((void *)entries[i] == (void *)handler) {
            return &stand_ins[i];
        }
    }
    return NULL;
}

const ucsd_stand_in_t *ucsd_stand_in_for(sighandler_t handler)
{
    for (size_t i = 0; i < STAND_IN_COUNT; i++) {
        if (UCSD_LOAD(is_bound[i]) && (void *)stand_ins[i].handler == (void *)handler) {
            return &stand_ins[i];
        }
    }
    return NULL;
}

static bool are_equal(const ucsd_stand_in_t *a, const ucsd_stand_in_t *b)
{
    return a->handler == b->handler && a->flags == b->flags && a->has_restorer == b->has_restorer &&
           a->role == b->role;
}

/* Returns its number, or -1. Two threads that race may bind one each, which does no harm. */
static int find_or_bind(const ucsd_stand_in_t *wanted)
{
    size_t limit = wanted->role == UCSD_STAND_IN_REPLACES ? STAND_IN_COUNT : FORWARDING_MAX;

    for (int i = 0; i < STAND_IN_COUNT; i++) {
        if (UCSD_LOAD(is_bound[i]) && are_equal(&stand_ins[i], wanted)) {
            return i;
        }
    }
    for (size_t next = UCSD_LOAD(claimed_count); next < limit;) {
        if (UCSD_SWAP_IF(claimed_count, next, next + 1)) {
            stand_ins[next] = *wanted;
            UCSD_STORE(is_bound[next], true);
            return (int)next;
        }
    }
    return -1;
}

static int changed_flags(ucsd_stand_in_role_t role)
{
    bool is_alone = role == UCSD_STAND_IN_REPLACES || role == UCSD_STAND_IN_PRECEDES;

    return is_alone ? (int)CHANGED_FLAGS : SA_SIGINFO;
}

void ucsd_action_wrap(struct sigaction *action, ucsd_stand_in_role_t role, bool has_restorer)
{
    int changed = changed_flags(role);
    int number = find_or_bind(&(ucsd_stand_in_t){action->sa_sigaction,
                                                 action->sa_flags & (int)(changed | SA_RESETHAND),
                                                 has_restorer, role});

    if (number >= 0) {
        action->sa_sigaction = entries[number];
        action->sa_flags = (action->sa_flags & ~changed) | (OWN_FLAGS & changed);
    }
}

void ucsd_action_unwrap(struct sigaction *action)
{
    const ucsd_stand_in_t *stand_in = ucsd_stand_in_at(action->sa_handler);

    if (stand_in != NULL) {
        action->sa_sigaction = stand_in->handler;
        action->sa_flags = (action->sa_flags & ~changed_flags(stand_in->role)) | stand_in->flags;
        if (!stand_in->has_restorer) {
            ucsd_arch_remove_restorer(action);
        }
    }
}
