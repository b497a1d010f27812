/* Alternate signal stacks, without which a thread that overflows its stack dies in silence. */
#ifndef UCSD_SIGNAL_ALTSTACK_H
#define UCSD_SIGNAL_ALTSTACK_H

#include "base/compiler.h"

/** The lowest usable address of a new stack, or NULL. Until it is installed it may hold data. */
void *ucsd_altstack_alloc(void);

/** Make it this thread's. If the thread has one already, free it instead and return false. */
bool ucsd_altstack_install(void *stack);

/** Free it, first taking it from this thread if it is installed. */
void ucsd_altstack_free(void *stack);

#endif
