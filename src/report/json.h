/* Records as the JSON of docs/record.schema.json. A single process is a job of one rank. */
#ifndef UCSD_REPORT_JSON_H
#define UCSD_REPORT_JSON_H

#include "report/record.h"

/** Write @a count records, at least one, as one job. */
bool ucsd_json_write(int fd, const ucsd_record_t *records, size_t count);

#endif
