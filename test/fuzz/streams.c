/* What comes through a launcher: a job's log, its live output, and the answers of collectors. */
#include "analyze/from_log.h"
#include "capture/logs/symbolizer.h"
#include "job/kernel_log.h"
#include "job/pieces.h"
#include "job/scanner.h"
#include "job/watcher.h"
#include "model/quote.h"
#include "targets.h"
#include "util/files.h"

typedef struct {
    input_t rest;
    ucsd_log_merger_t merger;
} log_t;

/* Every byte comes out again, in order. */
static bool take_line(const ucsd_log_line_t *line, void *arg)
{
    log_t *log = arg;

    EXPECT(line->length <= log->rest.size &&
           memcmp(line->bytes, log->rest.bytes, line->length) == 0);
    log->rest = (input_t){log->rest.bytes + line->length, log->rest.size - line->length};
    ucsd_log_merger_add(&log->merger, line);
    return true;
}

static void do_nothing(void *arg)
{
    (void)arg;
}

void fuzz_logs(input_t input)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job;
    log_t log = {input, {.job = &job}};
    ucsd_symbolizer_t symbolizer = {.config = &fuzz_config,
                                    .executable = "./tide",
                                    .on_line = take_line,
                                    .on_idle = do_nothing,
                                    .arg = &log};

    ucsd_job_init(&job, &fuzz_config);
    job.resolver.is_raw = job.is_from_log = true;
    write_file("log", input);

    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open("log");
    EXPECT(ucsd_symbolize(&symbolizer, fd) && log.rest.size == 0);
    ucsd_log_merger_finish(&log.merger);
    render_job(&job);
    ucsd_log_binaries_release(&symbolizer.binaries);
    ucsd_logged_kills(ucsd_file_text(&job.arena, "log") ?: "", &job.arena);
}

static void watch(input_t input)
{
    ucsd_journal_t journal;
    ucsd_scanner_t scanner = {.journal = &journal, .reader = &(ucsd_ending_reader_t){0}};
    ucsd_watcher_t watcher;

    ucsd_journal_open(&journal, "0123456789abcdef");
    ucsd_watcher_init(&watcher, "0123456789abcdef", &journal);
    for (const char *at = input.bytes, *end = at + input.size; at < end;) {
        size_t length = ucsd_line_length(at, (size_t)(end - at));
        char *line = memcpy(ucsd_checked(malloc(length)), at, length);

        ucsd_scanner_feed(&scanner, line, length);
        EXPECT(ucsd_watcher_filter(&watcher, line, length) <= length);
        free(line);
        at += length;
    }
    ucsd_scanner_catch_up(&scanner);
    ucsd_watcher_check(&watcher, true);
    ucsd_watcher_conclude(&watcher);
    ucsd_watcher_release(&watcher);
    ucsd_close(journal.fd);
}

static void expect_message(const char *message, size_t size, void *arg)
{
    input_t *sent = arg;

    if (size == sent->size && sent->bytes != NULL && memcmp(message, sent->bytes, size) == 0) {
        sent->bytes = NULL;
    }
}

/* The input is the message, and also the noise that comes before its pieces. */
void fuzz_collector(input_t input)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_fd_cleanup) int fd = open("pieces", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    input_t sent = input;
    ucsd_assembler_t assembler = {.on_message = expect_message, .arg = &sent};
    size_t size;

    EXPECT(ucsd_pieces_write(fd, input.bytes, input.size) &&
           ftruncate(fd, lseek(fd, 0, SEEK_CUR)) == 0);

    const char *pieces = ucsd_file_read(&arena, "pieces", UCSD_MESSAGE_SIZE_MAX, &size);
    ucsd_assembler_feed(&assembler, pieces, input.size % size);
    ucsd_assembler_feed(&assembler, input.bytes, input.size);
    ucsd_assembler_feed(&assembler, pieces, size);
    EXPECT(sent.bytes == NULL);
    ucsd_assembler_release(&assembler);
    watch(input);
}

/* Whatever a rank has printed, its quote is short and cannot steer a terminal. */
void fuzz_words(input_t input)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_quote_t quote = ucsd_quote_error(input.bytes, &arena);

    EXPECT(quote.lines.count <= UCSD_QUOTE_LINES_MAX && quote.lines.count >= quote.is_error);
    UCSD_FOR_EACH (const char, line, &quote.lines) {
        EXPECT(line[0] != '\0' && strlen(line) <= 1024 && strpbrk(line, "\033\a\r\n") == NULL);
    }
}
