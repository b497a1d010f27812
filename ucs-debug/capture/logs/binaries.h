/* The files that a log's frames name: finding them, and checking that they are still the same. */
#ifndef UCSD_CAPTURE_LOGS_BINARIES_H
#define UCSD_CAPTURE_LOGS_BINARIES_H

#include "capture/logs/frames.h"
#include "model/resolver.h"
#include "unwind/image.h"

typedef struct {
    ucsd_space_t space; /* its bytes at their addresses, for the calls in unwind/arch.h */
    ucsd_image_t image; /* fd is -1 if it was not found */
    ucsd_module_record_t record;
    const char *named;   /* as the log has it */
    const char *problem; /* why it is not used, or NULL */
    bool was_explained;
    ucsd_table_t symbols;
} ucsd_log_binary_t;

typedef struct {
    ucsd_arena_t arena;
    ucsd_list_t search_path; /* looked in before the place that the log names */
    const char *log_directory;
    time_t log_time; /* or 0 */
    ucsd_table_t by_name;
    ucsd_list_t all;
} ucsd_log_binaries_t;

void ucsd_log_binaries_release(ucsd_log_binaries_t *binaries);

/** @a build_id may be NULL. Past some hundred different ones, the result is NULL. */
ucsd_log_binary_t *ucsd_log_binary_find(ucsd_log_binaries_t *binaries, const char *path,
                                        const char *build_id);

/** Where in the binary a frame of glibc's is. If it cannot be there, the binary gets a problem. */
bool ucsd_log_binary_locate(ucsd_log_binaries_t *binaries, ucsd_log_binary_t *binary,
                            const ucsd_logged_t *logged, uint64_t *offset_p);

bool ucsd_log_binary_has_code_at(const ucsd_log_binary_t *binary, uint64_t offset);
bool ucsd_log_binary_follows_call(ucsd_log_binary_t *binary, uint64_t offset);

/** The return address in its entry point, which is the last frame of the main thread; or 0. */
uint64_t ucsd_log_binary_last_return(ucsd_log_binary_t *binary);

#endif
