/*
 * The one JSON codec, for docs/record.schema.json. JSON exists only in files and between nodes;
 * nothing outside this folder sees it parsed. A process is written as a job of one rank.
 */
#ifndef UCSD_MODEL_JSON_H
#define UCSD_MODEL_JSON_H

#include "model/job.h"

#include <stdio.h>

/**
 * Merge a document of any number of ranks. What the job knows of a rank already stays.
 *
 * @return NULL, or why the document cannot be used; then the job is unchanged.
 */
const char *ucsd_job_add_text(ucsd_job_t *job, const char *text, size_t size);

/** A concluded job, to be kept. */
void ucsd_job_write(ucsd_job_t *job, FILE *stream);

/** One node's part, to be merged: no verdict yet, and all that a verdict needs. */
void ucsd_job_write_part(ucsd_job_t *job, FILE *stream);

/** One process, with its own verdict and all that the job's verdict needs. */
bool ucsd_record_write(ucsd_record_t *record, int fd);

/** The same as text, in the record's memory; or NULL. */
const char *ucsd_record_json(ucsd_record_t *record);

/** A list of ucsd_trace_t. Text that is not such a list gives an empty one. */
void ucsd_traces_write(const ucsd_list_t *traces, FILE *stream);
ucsd_list_t ucsd_traces_read(const char *text, size_t size, ucsd_arena_t *arena);

#endif
