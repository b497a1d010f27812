/* Finding a thread-local variable of the C library without dlsym(), which erases dlerror(). */
#ifndef UCSD_PRELOAD_LIBC_VARIABLE_H
#define UCSD_PRELOAD_LIBC_VARIABLE_H

/** The address of this thread's instance, or NULL if the C library exports no such variable. */
void *ucsd_libc_thread_variable(const char *name);

#endif
