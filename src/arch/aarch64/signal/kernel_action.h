/* The kernel's struct sigaction, which is not glibc's. */
#ifndef UCSD_ARCH_AARCH64_SIGNAL_KERNEL_ACTION_H
#define UCSD_ARCH_AARCH64_SIGNAL_KERNEL_ACTION_H

#include "base/signames.h"

typedef struct {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void); /* optional, and glibc sets none */
    ucsd_sigset_t mask;
} ucsd_kernel_action_t;

#endif
