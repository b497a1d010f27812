/*
 * The two faces of a signal's action: the one that the program has set and is shown, and the one
 * that the kernel holds, whose handler is a *stand-in* of ours.
 *
 * Each stand-in is a function of its own, bound for good to one handler of the program. So the
 * kernel's action is the only state that changes: threads, fork() and vfork() need no care, and a
 * stand-in that someone has saved behind our back still leads where it did.
 */
#ifndef UCSD_SIGNAL_ACTIONS_H
#define UCSD_SIGNAL_ACTIONS_H

#include "base/signames.h"

typedef enum {
    UCSD_STAND_IN_REPLACES, /* it acts in place of the default action or of a crash printer */
    UCSD_STAND_IN_PRECEDES, /* it has a last word, and then the default action follows */
    UCSD_STAND_IN_FORWARDS, /* it jumps to the program's handler */
    UCSD_STAND_IN_WATCHES   /* it calls that, and then looks whether the action has changed */
} ucsd_stand_in_role_t;

typedef struct {
    void (*handler)(int, siginfo_t *, void *); /* the program's, which may be SIG_DFL */
    int flags; /* those of the program that the kernel is not given, and SA_RESETHAND */
    bool has_restorer;
    ucsd_stand_in_role_t role;
} ucsd_stand_in_t;

/** What every stand-in does. It is in handlers.c. */
void ucsd_handlers_receive(int signo, siginfo_t *info, void *context,
                           const ucsd_stand_in_t *stand_in);

/** The stand-in whose address is @a handler, or NULL. */
const ucsd_stand_in_t *ucsd_stand_in_at(sighandler_t handler);

/** A stand-in that is bound to the program's @a handler, or NULL. */
const ucsd_stand_in_t *ucsd_stand_in_for(sighandler_t handler);

/** Turn the program's @a action into the kernel's. It stays as it is if no stand-in is left. */
void ucsd_action_wrap(struct sigaction *action, ucsd_stand_in_role_t role, bool has_restorer);

/** Turn the kernel's @a action back into the program's, if it has a stand-in. */
void ucsd_action_unwrap(struct sigaction *action);

#endif
