/* Reading /proc/PID/maps. */
#ifndef UCSD_UNWIND_MAPS_H
#define UCSD_UNWIND_MAPS_H

#include "base/line_reader.h"
#include "unwind/space.h"

typedef struct {
    ucsd_line_reader_t lines;
    uint64_t inode;  /* of the file in the latest mapping */
    uint64_t offset; /* of the latest mapping in that file */
} ucsd_maps_reader_t;

/** Start reading @a fd into @a mapping, which each ucsd_maps_next() must be given again. */
void ucsd_maps_init(ucsd_maps_reader_t *reader, int fd, ucsd_mapping_t *mapping);
bool ucsd_maps_next(ucsd_maps_reader_t *reader, ucsd_mapping_t *mapping);

/** Update image_start, which still has the previous mapping's, for a mapping of a file. */
void ucsd_mapping_track_image(ucsd_mapping_t *mapping, bool same_file, uint64_t offset,
                              uint64_t previous_offset);

/** Set the path from the kernel's spelling of it, which marks a file that was deleted. */
void ucsd_mapping_set_path(ucsd_mapping_t *mapping, const char *spelled);

#endif
