/*
 * The parts of other libraries that the unwinder calls. They are loaded with RTLD_LOCAL, never
 * linked: libunwind exports _Unwind_* and backtrace, which would replace the program's own.
 */
#ifndef UCSD_UNWIND_LIBRARIES_H
#define UCSD_UNWIND_LIBRARIES_H

#include "base/sys.h"

#include <libunwind.h>
#include <link.h>

/** glibc's struct dl_find_object, which headers before 2.35 lack. */
typedef struct {
    unsigned long long flags;
    void *start;
    void *end;
    struct link_map *link_map;
    void *eh_frame;
    unsigned long long reserved[7];
} ucsd_loaded_object_t;

typedef struct {
    unw_addr_space_t unw_space; /* NULL without libunwind; it is set after the four below */
    int (*init_remote)(unw_cursor_t *, unw_addr_space_t, void *);
    int (*step)(unw_cursor_t *);
    int (*get_reg)(unw_cursor_t *, unw_regnum_t, unw_word_t *);
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
    int (*find_object)(void *, ucsd_loaded_object_t *); /* NULL before glibc 2.35 */
} ucsd_libraries_t;

extern ucsd_libraries_t ucsd_libraries;

static inline bool ucsd_has_libunwind(void)
{
    return UCSD_LOAD(ucsd_libraries.unw_space) != NULL;
}

/** Set up ucsd_space_self(): once, at start, since a signal handler cannot. */
void ucsd_unwinder_start(void);

/** Load libunwind and the disassembler, which only unusual frames need. Not signal-safe. */
void ucsd_unwinder_load_libraries(void);

/** The same, for a process that may call ucsd_unw_accessors(). Those always need libunwind. */
void ucsd_unwinder_load_for_accessors(void);

#endif
