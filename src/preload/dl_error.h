/* Every call of dlopen() or dlsym() erases the message that dlerror() has, or has last returned. */
#ifndef UCSD_PRELOAD_DL_ERROR_H
#define UCSD_PRELOAD_DL_ERROR_H

#include "base/compiler.h"

void *ucsd_dl_error_set_aside(void);
void ucsd_dl_error_restore(void *const *saved_p);

/** Until the end of the scope. Before glibc 2.34, this only keeps our own failures from showing. */
#define UCSD_KEEP_DL_ERROR()                                                                       \
    UCSD_AUTO(ucsd_dl_error_restore)                                                               \
    __attribute__((unused)) void *const kept_dl_error_ = ucsd_dl_error_set_aside()

#endif
