/* The directory of the symbol cache: private to the user, and bounded in its number of files. */
#ifndef UCSD_SYMBOLS_CACHE_DIR_H
#define UCSD_SYMBOLS_CACHE_DIR_H

#include "config/config.h"

#define UCSD_CACHE_FILES_MAX 64

/** Where the cache is by these settings. False if it is turned off. */
bool ucsd_cache_dir_path(const ucsd_config_t *config, char path[UCSD_SETTING_SIZE]);

/** Open it, and create it if need be. With -1, @a problem_p says why it cannot be used. */
int ucsd_cache_dir_open(const char *path, const char **problem_p);

/** Open a file there to read and append, or -1. A new one displaces the one least recently used. */
int ucsd_cache_dir_open_file(int directory, const char *key);

#endif
