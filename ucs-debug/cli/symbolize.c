/* ucs-debug symbolize */
#include "analyze/conclude.h"
#include "analyze/from_log.h"
#include "capture/logs/prefix.h"
#include "cli/cli.h"
#include "launch/endings.h"
#include "model/trace.h"
#include "render/render.h"

#include <ctype.h>
#include <sys/stat.h>

enum {
    FLAG_EXE,
    FLAG_SEARCH_PATH,
    FLAG_MERGE,
    FLAG_FORMAT
};

static bool annotate(const ucsd_log_line_t *line, void *arg)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    size_t length = line->length;

    (void)arg;
    while (line->is_resolved && length > 0 &&
           (line->bytes[length - 1] == '\n' || line->bytes[length - 1] == '\r')) {
        length--;
    }
    fwrite_unlocked(line->bytes, 1, length, stdout);
    for (size_t i = 0; line->is_resolved && i < line->frames.count; i++) {
        const ucsd_frame_t *frame = &line->frames.frames[i];

        printf("%s%s", i == 0 ? "  " : ", inlined in ",
               ucsd_printable(&arena, ucsd_frame_name(frame)));
        if (ucsd_frame_has_line(frame)) {
            printf(" at %s:%u", ucsd_printable(&arena, frame->file), frame->line);
        }
    }
    fwrite_unlocked(line->bytes + length, 1, line->length - length, stdout);
    return !ferror_unlocked(stdout);
}

static void flush(void *arg)
{
    (void)arg;
    fflush(stdout);
}

typedef struct {
    ucsd_log_merger_t merger;
    ucsd_ending_reader_t endings;
} merging_t;

static bool merge(const ucsd_log_line_t *line, void *arg)
{
    merging_t *merging = arg;
    const ucsd_ending_message_t *message;

    char copy[UCSD_LINE_MAX];
    int rank;

    /* A wrapper may have put the time before the launcher's lines too. */
    snprintf(copy, sizeof(copy), "%.*s", (int)line->length, line->bytes);
    const char *text =
        isdigit((unsigned char)copy[copy[0] == '[']) ? ucsd_remove_tags(copy, &rank) : copy;
    if (ucsd_read_ending(&merging->endings, text, strlen(text), &message) == UCSD_SAYS_ENDING &&
        message->ending.rank >= 0) {
        ucsd_ending_t ending = message->ending;

        ending.host = message->host[0] != '\0' ? message->host : NULL;
        ucsd_log_merger_add_ending(&merging->merger, &ending, text);
    }
    ucsd_log_merger_add(&merging->merger, line);
    return true;
}

static int open_log(const char *path, ucsd_log_binaries_t *binaries)
{
    bool is_input = path == NULL || strcmp(path, "-") == 0;
    int fd = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        binaries->log_time = status.st_mtime;
    }
    if (!is_input && strchr(path, '/') != NULL) {
        binaries->log_directory =
            ucsd_strf(&binaries->arena, "%.*s/", ucsd_dirname_length(path), path);
    }
    return fd;
}

static int show_merged(merging_t *merging, const ucsd_format_t *format)
{
    ucsd_job_t *job = merging->merger.job;

    ucsd_log_merger_finish(&merging->merger);
    ucsd_job_conclude(job);
    if (job->groups.count == 0 && job->verdict.kind == UCSD_VERDICT_NONE) {
        ucsd_warn("the log has no backtrace that can be merged");
        UCSD_FOR_EACH (const ucsd_note_t, note, &job->notes) {
            ucsd_warn("%s", note->text);
        }
        return EXIT_FAILURE;
    }
    format->render(job, stdout);
    return EXIT_SUCCESS;
}

static int symbolize(const ucsd_arguments_t *arguments)
{
    const ucsd_format_t *format = ucsd_find_format(arguments->values[FLAG_FORMAT] ?: "text");
    bool merges = arguments->values[FLAG_MERGE] != NULL;
    ucsd_config_t config;

    if (arguments->operand_count > 1 || format == NULL ||
        (arguments->values[FLAG_FORMAT] != NULL && !merges)) {
        return ucsd_usage_error(
            &ucsd_symbolize_command,
            arguments->operand_count > 1
                ? "name one log; `cat` can join several"
                : "--format goes with --merge, and is one of " UCSD_FORMAT_NAMES);
    }

    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;
    merging_t merging = {.merger.job = &job};
    ucsd_symbolizer_t symbolizer = {.config = &config,
                                    .executable = arguments->values[FLAG_EXE],
                                    .on_line = merges ? merge : annotate,
                                    .on_idle = flush,
                                    .arg = &merging};
    ucsd_log_binaries_t *binaries = &symbolizer.binaries;
    ucsd_load_config(&config);
    ucsd_job_init(&job, &config);
    job.resolver.is_raw = job.is_from_log = true;
    binaries->search_path =
        ucsd_list_split(ucsd_strf(&binaries->arena, "%s:%s",
                                  arguments->values[FLAG_SEARCH_PATH] ?: "", config.debug_dirs),
                        &binaries->arena, ":");

    UCSD_AUTO(ucsd_fd_cleanup) int fd = open_log(arguments->operands[0], binaries);
    int status = fd >= 0 && ucsd_symbolize(&symbolizer, fd) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (status != EXIT_SUCCESS) {
        ucsd_warn("cannot read '%s': %s", arguments->operands[0] ?: "-", strerror(errno));
    } else if (merges) {
        status = show_merged(&merging, format);
    }
    ucsd_log_binaries_release(binaries);
    return status;
}

const ucsd_subcommand_t ucsd_symbolize_command = {
    .name = "symbolize",
    .summary = "Add function, file and line to the backtraces in a job's log",
    .usage = "[-e PROGRAM] [--search-path DIRS] [--merge [--format FORMAT]] [LOG]",
    .details =
        "It knows the traces of UCX, Open MPI, MPICH, glibc and gfortran, and our own raw frames.\n"
        "With --merge, also those of Intel Fortran, PETSc, PyTorch and Python's faulthandler.\n"
        "All else passes through unchanged. Without LOG it reads standard input.\n",
    .examples = "ucs-debug symbolize slurm-4077.out\n"
                "ucs-debug symbolize --merge --search-path old-build slurm-4077.out\n",
    .flags = {{"exe", 'e', "PROGRAM", "The program, for gfortran's frames, which name none."},
              {"search-path", 0, "DIRS",
               "Directories, split by colons, to look in first for binaries that have moved."},
              {"merge", 0, NULL, "Print the traces as the tree of one job, in place of the log."},
              {"format", 0, UCSD_FORMAT_NAMES, "The format of that tree."}},
    .options =
        (const char *const[]){"REPORT_DETAIL", "SYMBOLIZER", "DEBUG_DIRS", "CACHE_DIR", NULL},
    .run = symbolize,
};
