/* The slots in which the loader leaves a module the addresses of other modules' symbols. */
#ifndef UCSD_PRELOAD_IMPORTS_H
#define UCSD_PRELOAD_IMPORTS_H

#include "arch/arch.h"
#include "base/vector.h"

typedef struct {
    const char *name;
    const void **slot;
    bool is_protected; /* its page is read-only */
} ucsd_import_t;

/** Add each weak import of any module whose value lies in @a targets, as a ucsd_import_t. */
void ucsd_imports_find_weak(ucsd_range_t targets, ucsd_vector_t *imports);

void ucsd_import_set(const ucsd_import_t *import, const void *value);

/** Make the module that holds @a address, and no other, use @a replacement for @a name. */
void ucsd_imports_redirect(const void *address, const char *name, const void *replacement);

/** The same for its calls alone: the pointers that it keeps to the function stay as they are. */
void ucsd_imports_redirect_calls(const void *address, const char *name, const void *replacement);

/** Set a pointer in a module's data that the loader has relocated, and perhaps made read-only. */
void ucsd_set_loaded_pointer(const void **slot, const void *value);

#endif
