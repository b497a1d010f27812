#include "unwind/maps.h"

#include "base/text.h"

#define DELETED " (deleted)"

void ucsd_maps_init(ucsd_maps_reader_t *reader, int fd, ucsd_mapping_t *mapping)
{
    ucsd_line_reader_init(&reader->lines, fd);
    reader->inode = reader->offset = 0;
    mapping->range = (ucsd_range_t){0, 0};
    mapping->image_start = 0;
    ucsd_mapping_set_path(mapping, "");
}

void ucsd_mapping_set_path(ucsd_mapping_t *mapping, const char *spelled)
{
    mapping->is_deleted = ucsd_ends_with(spelled, DELETED);

    size_t length = strlen(spelled) - (mapping->is_deleted ? strlen(DELETED) : 0);
    ucsd_format(mapping->path, sizeof(mapping->path), "%.*s", (int)length, spelled);
}

void ucsd_mapping_track_image(ucsd_mapping_t *mapping, bool same_file, uint64_t offset,
                              uint64_t previous_offset)
{
    /* lld can put several segments in a file's first page, so offset 0 may come more than once. */
    if (!same_file || (offset == 0 && previous_offset != 0)) {
        mapping->image_start = offset == 0 ? mapping->range.start : 0;
    }
}

static uint64_t take_field(const char **text_p, unsigned base)
{
    uint64_t value = 0;

    ucsd_parse_number(text_p, base, &value);
    *text_p += strcspn(*text_p, "- ");
    *text_p += **text_p == '-' ? 1 : strspn(*text_p, " "); /* permissions may start with dashes */
    return value;
}

/* A line is "start-end rwxp offset major:minor inode path". */
bool ucsd_maps_next(ucsd_maps_reader_t *reader, ucsd_mapping_t *mapping)
{
    const char *text = ucsd_line_reader_next(&reader->lines);
    if (text == NULL) {
        return false;
    }

    uint64_t previous_end = mapping->range.end;
    mapping->range.start = take_field(&text, 16);
    mapping->range.end = take_field(&text, 16);
    if (strlen(text) < sizeof("rwxp")) {
        return false;
    }
    mapping->is_executable = text[2] == 'x';
    mapping->is_inaccessible = ucsd_starts_with(text, "---");
    text += sizeof("rwxp");

    uint64_t offset = take_field(&text, 16);
    take_field(&text, 16);
    uint64_t inode = take_field(&text, 10);
    mapping->file_offset = offset;
    mapping->inode = inode;

    /* Unnamed memory right after an image may be its .bss, or its code moved to huge pages. */
    if (*text == '\0' && mapping->range.start == previous_end) {
        return true;
    }

    bool is_same_file = inode == reader->inode;
    if (inode != 0) {
        ucsd_mapping_track_image(mapping, is_same_file, offset, reader->offset);
    } else {
        mapping->image_start = strcmp(text, "[vdso]") == 0 ? mapping->range.start : 0;
    }
    reader->inode = inode;

    /* The loader leaves a gap between segments that are aligned for larger pages than these. */
    if (!mapping->is_inaccessible || !is_same_file) {
        reader->offset = offset;
    }
    ucsd_mapping_set_path(mapping, text);
    return true;
}
