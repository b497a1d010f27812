/* The mappings of a process that is not running, or of a core file. */
#ifndef UCSD_REMOTE_MAPPINGS_H
#define UCSD_REMOTE_MAPPINGS_H

#include "unwind/space.h"

/** A ucsd_mapping_t without the room for the longest path. */
typedef struct {
    ucsd_range_t range;
    uint64_t image_start;
    bool is_executable;
    bool is_deleted;
    const char *path;
    uint64_t file_offset;
    uint64_t inode;
    bool is_inaccessible;
} ucsd_kept_mapping_t;

/** Append to a vector of ucsd_kept_mapping_t, in the order of their addresses. */
bool ucsd_mappings_add(ucsd_vector_t *mappings, ucsd_arena_t *arena, const ucsd_mapping_t *mapping);

ucs_status_t ucsd_mappings_find(const ucsd_vector_t *mappings, uint64_t address,
                                ucsd_mapping_t *mapping);

#endif
