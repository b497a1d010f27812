#include "model/save.h"

#include "model/json.h"
#include "util/files.h"

#define SAME_NAME_MAX 1000

void ucsd_save_record(ucsd_record_t *record, const char *directory, ucsd_output_t *output)
{
    const ucsd_identity_t *identity = &record->identity;
    UCSD_AUTO(ucsd_draft_close) ucsd_draft_t draft;
    const char *path = NULL;

    ucsd_draft_open(&draft, directory);

    int error = draft.fd >= 0 && ucsd_record_write(record, draft.fd) ? EEXIST : errno;
    for (int copy = 1; copy <= SAME_NAME_MAX && error == EEXIST; copy++) {
        path = ucsd_record_text(record, "%s/rank-%d.%s.%d%s.json", directory, identity->rank,
                                identity->host, identity->pid,
                                copy > 1 ? ucsd_record_text(record, ".%d", copy) : "");
        error = ucsd_draft_publish(&draft, path);
    }
    if (error == 0 && path != NULL) {
        ucsd_output_line(output, "Record saved in %s", path);
    } else {
        ucsd_output_line(output, "Cannot save the record in %s: %s", directory, strerror(error));
    }
}
