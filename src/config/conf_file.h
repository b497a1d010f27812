/* Reading ucx.conf. */
#ifndef UCSD_CONFIG_CONF_FILE_H
#define UCSD_CONFIG_CONF_FILE_H

#include "base/compiler.h"

typedef struct {
    const char *path;
    bool is_trusted;  /* it is the caller's or root's, and not everyone may write to it */
    const char *name; /* in upper case */
    const char *value;
} ucsd_conf_entry_t;

/** Visit the entries of each ucx.conf in UCX's order, in which later ones win. */
void ucsd_conf_files_read(const char *libucs, void (*visit)(const ucsd_conf_entry_t *, void *arg),
                          void *arg);

/** Whether the installation of the libucs at this path has a ucx.conf. */
bool ucsd_conf_file_is_beside(const char *libucs);

#endif
