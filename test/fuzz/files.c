/* Saved records, core files and the symbol cache. */
#include "analyze/causes.h"
#include "capture/core_record.h"
#include "model/json.h"
#include "model/merge.h"
#include "render/process_text.h"
#include "symbols/cache.h"
#include "targets.h"

#include <zlib.h>

/* A NUL parts one record from the next. */
void fuzz_records(input_t input)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;
    bool has_record = false;

    ucsd_job_init(&job, &fuzz_config);
    job.keeps_healthy = job.resolver.is_raw = true;
    for (const char *at = input.bytes; at < input.bytes + input.size; at += strlen(at) + 1) {
        has_record |= ucsd_job_add_text(&job, at, strlen(at)) == NULL;
    }
    if (has_record) {
        render_job(&job);
    }
}

void fuzz_cores(input_t input)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;
    UCSD_AUTO(ucsd_core_close) ucsd_core_t core;
    UCSD_AUTO(ucsd_record_release) ucsd_record_t record;

    ucsd_job_init(&job, &fuzz_config);
    job.is_selection = job.keeps_healthy = job.resolver.is_raw = true;
    ucsd_record_init(&record);
    write_file("core", input);
    if (ucsd_core_open(&core, "core", NULL) == UCS_OK) {
        ucsd_record_core(&record, &core, "core", &job.resolver);
        ucsd_find_cause(&(ucsd_evidence_t){&record, &core.space, UCSD_SOURCE_CORE, true});
        ucsd_print_record(&(ucsd_output_t){.fd = STDOUT_FILENO}, &record, UCSD_DETAIL_FULL);
        ucsd_job_add_process(&job, &record);
        render_job(&job);
    }
}

/* An entry starts with its checksum and its size. Chance would never get past the first. */
static void correct_checksums(char *bytes, size_t size, uint64_t stamp)
{
    uint32_t head[2];

    for (; size >= sizeof(head); bytes += head[1], size -= head[1]) {
        memcpy(head, bytes, sizeof(head));
        if (head[1] < sizeof(head) || head[1] > size) {
            return;
        }
        head[0] = (uint32_t)crc32(crc32(0, (const Bytef *)&stamp, sizeof(stamp)),
                                  (const Bytef *)bytes + sizeof(*head), head[1] - sizeof(*head));
        memcpy(bytes, head, sizeof(*head));
    }
}

/* Whatever the file holds, the next answer that is added can be found. */
void fuzz_cache(input_t input)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const uint64_t stamp = 1;
    const uint64_t address = ucsd_hash(UCSD_HASH_SEED, input.bytes, input.size);
    char *bytes = ucsd_checked(ucsd_arena_copy(&arena, input.bytes, input.size));
    ucsd_config_t config = fuzz_config;
    ucsd_lookup_t found;

    ucsd_format(config.cache_dir, sizeof(config.cache_dir), ".");
    correct_checksums(bytes, input.size, stamp);
    write_file("ab-0000000000000001.ucsd-symbols", (input_t){bytes, input.size});

    ucsd_cache_t *cache = ucsd_checked(ucsd_cache_open(&config, "ab", stamp));
    for (uint64_t at = 0; at < 256; at++) {
        for (size_t i = 0; ucsd_cache_find(cache, at, &found) && i < found.count; i++) {
            EXPECT(strlen(found.locations[i].function ?: "") +
                       strlen(found.locations[i].file ?: "") <
                   input.size);
        }
    }
    ucsd_cache_claim(cache, &address, 1);
    ucsd_cache_add(cache, address, &(ucsd_lookup_t){.count = 1, .locations = {{"f", "a.c", 7}}});
    ucsd_cache_close(cache);

    cache = ucsd_checked(ucsd_cache_open(&config, "ab", stamp));
    EXPECT(ucsd_cache_find(cache, address, &found) && found.locations->line == 7);
    ucsd_cache_close(cache);
}
