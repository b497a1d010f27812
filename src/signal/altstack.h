/* Alternate signal stacks, without which a thread that overflows its stack dies in silence. */
#ifndef UCSD_SIGNAL_ALTSTACK_H
#define UCSD_SIGNAL_ALTSTACK_H

#include "base/compiler.h"

#include <signal.h>

/** We need little, but the program's own handlers may run here too. Unused pages cost nothing. */
#define UCSD_ALTSTACK_SIZE ((size_t)256 * 1024)

/** The lowest usable address of a new stack, or NULL. Until it is given away it may hold data. */
void *ucsd_altstack_alloc(void);

/** Give it to this thread, which uses it whenever the program has set no stack of its own. */
void ucsd_altstack_give(void *stack);
bool ucsd_altstack_is_given(void);

/** Use the thread's stack if none is in use, as after the program has disabled its own. */
void ucsd_altstack_fill_in(void);

/** If sigaltstack() has described our stack in @a answer, make that say that there is none. */
void ucsd_altstack_hide(stack_t *answer);

/** Free it, first taking it from this thread if it was given. */
void ucsd_altstack_free(void *stack);

/** Whether one of these stacks starts at @a address. Among thousands it may miss some. */
bool ucsd_altstack_starts_at(uint64_t address);

/** From now on, spend a system call on each new thread to free the page that held its data. */
void ucsd_altstack_save_memory(void);

#endif
