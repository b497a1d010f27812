/* From an address in an ELF file to function, file and line, through libdw or libbfd. */
#ifndef UCSD_SYMBOLS_BINARY_H
#define UCSD_SYMBOLS_BINARY_H

#include "config/config.h"

#define UCSD_INLINES_MAX 128

/** What is unknown is NULL or 0. */
typedef struct {
    const char *function;
    const char *file;
    unsigned line;
} ucsd_location_t;

typedef struct {
    size_t count;        /* at least 1 */
    bool is_entry_point; /* the address is the first of a symbol */

    /* Innermost first: each but the last was inlined into the next, at the next one's line. */
    ucsd_location_t locations[UCSD_INLINES_MAX];
} ucsd_lookup_t;

typedef struct ucsd_binary ucsd_binary_t;

/**
 * @param [in] fd        Taken over. With -1, a debug file may still be found by @a build_id.
 * @param [in] path      Absolute; a debug link is looked for beside it.
 * @param [in] build_id  NULL to take the file's own.
 * @return NULL if there is neither an ELF file nor a debug file.
 */
ucsd_binary_t *ucsd_binary_open(int fd, const char *path, const char *build_id,
                                const ucsd_config_t *config);
void ucsd_binary_close(ucsd_binary_t *binary);

/** The text in @a result is demangled, and lives until the next lookup in this binary. */
void ucsd_binary_lookup(ucsd_binary_t *binary, uint64_t address, ucsd_lookup_t *result);

/** Whether any line can be found in it. */
bool ucsd_binary_has_debug_info(const ucsd_binary_t *binary);

#endif
