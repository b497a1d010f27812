/* From an address in an ELF file to function, file and line, through the cache or a reader. */
#ifndef UCSD_SYMBOLS_BINARY_H
#define UCSD_SYMBOLS_BINARY_H

#include "config/config.h"
#include "symbols/lookup.h"

typedef struct ucsd_binary ucsd_binary_t;

/**
 * @param [in] fd        Taken over. With -1, a debug file may still be found by @a build_id.
 * @param [in] path      Absolute; a debug link is looked for beside it.
 * @param [in] build_id  NULL to take the file's own.
 * @param [in] config    Must outlive the binary.
 * @return NULL if there is neither an ELF file nor a debug file.
 */
ucsd_binary_t *ucsd_binary_open(int fd, const char *path, const char *build_id,
                                const ucsd_config_t *config);
void ucsd_binary_close(ucsd_binary_t *binary);

/** Name the addresses that will be asked for, so that one process of a node reads them for all. */
void ucsd_binary_prepare(ucsd_binary_t *binary, const uint64_t *addresses, size_t count);

/** The text in @a result is demangled, and lives until the next lookup in this binary. */
void ucsd_binary_lookup(ucsd_binary_t *binary, uint64_t address, ucsd_lookup_t *result);

/** Whether any line can be found in it. */
bool ucsd_binary_has_debug_info(const ucsd_binary_t *binary);

/** Its debug information, for reading variables; or NULL. It is opened at the first call. */
struct ucsd_dw_index *ucsd_binary_variables(ucsd_binary_t *binary);

/** The address in the file of a global variable. */
bool ucsd_binary_find_variable(const ucsd_binary_t *binary, const char *name, uint64_t *address_p);

#endif
