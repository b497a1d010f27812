/* The parsers under libFuzzer. UCSD_FUZZ_TARGET chooses one; run.sh does the rest. */
#ifndef UCSD_FUZZ_TARGETS_H
#define UCSD_FUZZ_TARGETS_H

#include "model/job.h"

#include <stdlib.h>

/** Unlike assert(), it stays in every build. */
#define EXPECT(condition) ((condition) ? (void)0 : abort())

/** The input, with a NUL after it. */
typedef struct {
    const char *bytes;
    size_t size;
} input_t;

/** The defaults, but without a symbol cache. The working directory is the fuzzer's own. */
extern ucsd_config_t fuzz_config;

void write_file(const char *path, input_t input);

/** Conclude @a job, render it in every format, and check that its JSON can be read again. */
void render_job(ucsd_job_t *job);

void fuzz_options(input_t input);
void fuzz_conf(input_t input);
void fuzz_logs(input_t input);
void fuzz_words(input_t input);
void fuzz_collector(input_t input);
void fuzz_records(input_t input);
void fuzz_cores(input_t input);
void fuzz_values(input_t input);
void fuzz_cache(input_t input);
void fuzz_instructions(input_t input);

#endif
