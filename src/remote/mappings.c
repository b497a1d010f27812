#include "remote/mappings.h"

#include "base/text.h"

bool ucsd_mappings_add(ucsd_vector_t *mappings, ucsd_arena_t *arena, const ucsd_mapping_t *mapping)
{
    ucsd_kept_mapping_t kept = {mapping->range,
                                mapping->image_start,
                                mapping->is_executable,
                                mapping->is_deleted,
                                ucsd_arena_strdup(arena, mapping->path),
                                mapping->file_offset,
                                mapping->inode,
                                mapping->is_inaccessible};

    mappings->is_incomplete |= kept.path == NULL;
    return kept.path != NULL && ucsd_vector_push(mappings, &kept) != NULL;
}

ucs_status_t ucsd_mappings_find(const ucsd_vector_t *mappings, uint64_t address,
                                ucsd_mapping_t *mapping)
{
    const ucsd_kept_mapping_t *kept = ucsd_vector_search(mappings, address);

    if (kept == NULL || address >= kept->range.end) {
        return UCS_ERR_NO_ELEM;
    }
    mapping->range = kept->range;
    mapping->image_start = kept->image_start;
    mapping->is_executable = kept->is_executable;
    mapping->is_deleted = kept->is_deleted;
    ucsd_format(mapping->path, sizeof(mapping->path), "%s", kept->path);
    return UCS_OK;
}
