#include "render/render.h"

#include "model/json.h"
#include "util/files.h"

#include <strings.h>

#define REPORTS_MAX 10000

bool ucsd_wants_colour(int fd)
{
    return isatty(fd) && (getenv("NO_COLOR") ?: "")[0] == '\0' &&
           strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

char *ucsd_printable(ucsd_arena_t *arena, const char *text)
{
    size_t size = strlen(text) * strlen("\\xff") + 1;
    ucsd_text_t printable = ucsd_text_init(UCSD_NEW_ARRAY(arena, char, size), size);

    ucsd_text_add_printable(&printable, text);
    return printable.data;
}

static void render_for_reader(ucsd_job_t *job, FILE *stream)
{
    bool is_full = job->resolver.config->report_detail == UCSD_DETAIL_FULL;

    ucsd_render_text(job, stream, is_full ? UCSD_TREE_WHOLE : UCSD_TREE_SCREEN,
                     ucsd_wants_colour(fileno(stream)));
}

static void render_for_file(ucsd_job_t *job, FILE *stream)
{
    ucsd_render_text(job, stream, UCSD_TREE_WHOLE, false);
}

const ucsd_format_t *ucsd_find_format(const char *name)
{
    static const ucsd_format_t formats[] = {{"text", render_for_reader},
                                            {"json", ucsd_job_write},
                                            {"dot", ucsd_render_dot},
                                            {"html", ucsd_render_html}};

    name += strspn(name, " ");
    for (size_t i = 0; i < UCSD_COUNT(formats); i++) {
        size_t length = strlen(formats[i].name);

        if (strncasecmp(name, formats[i].name, length) == 0 &&
            name[length + strspn(name + length, " \r")] == '\0') {
            return &formats[i];
        }
    }
    return NULL;
}

static const ucsd_format_t files[] = {
    {"json", ucsd_job_write}, {"txt", render_for_file}, {"html", ucsd_render_html}};

static const char *file_path(ucsd_job_t *job, const char *directory, int copy, size_t file)
{
    return copy > 1 ? ucsd_strf(&job->arena, "%s/job.%d.%s", directory, copy, files[file].name)
                    : ucsd_strf(&job->arena, "%s/job.%s", directory, files[file].name);
}

static bool fill(ucsd_job_t *job, const ucsd_draft_t *draft, size_t file)
{
    FILE *stream = draft->fd >= 0 ? fdopen(dup(draft->fd), "w") : NULL;

    if (stream == NULL) {
        return false;
    }
    files[file].render(job, stream);

    bool has_failed = ferror(stream) != 0;
    return fclose(stream) == 0 && !has_failed;
}

static bool is_unused(ucsd_job_t *job, const char *directory, int copy)
{
    for (size_t file = 0; file < UCSD_COUNT(files); file++) {
        if (faccessat(AT_FDCWD, file_path(job, directory, copy, file), F_OK, AT_SYMLINK_NOFOLLOW) ==
            0) {
            return false;
        }
    }
    return true;
}

/* Two jobs may share a directory. The one that publishes a number's first file has the rest. */
const char *ucsd_render_files(ucsd_job_t *job, const char *directory)
{
    int copy = 1;

    for (size_t file = 0; file < UCSD_COUNT(files); file++) {
        UCSD_AUTO(ucsd_draft_close) ucsd_draft_t draft;

        ucsd_draft_open(&draft, directory);
        if (!fill(job, &draft, file)) {
            return NULL;
        }

        int error;
        do {
            error = file > 0 || is_unused(job, directory, copy)
                        ? ucsd_draft_publish(&draft, file_path(job, directory, copy, file))
                        : EEXIST;
        } while (error == EEXIST && file == 0 && ++copy < REPORTS_MAX);
        if (error != 0) {
            errno = error;
            return NULL;
        }
    }
    return file_path(job, directory, copy, UCSD_COUNT(files) - 1);
}

bool ucsd_render_files_again(ucsd_job_t *job, const char *page)
{
    const char *directory = ucsd_strf(&job->arena, "%.*s", ucsd_dirname_length(page), page);
    int stem_length = (int)(strlen(page) - strlen(files[UCSD_COUNT(files) - 1].name));

    for (size_t file = 0; file < UCSD_COUNT(files); file++) {
        UCSD_AUTO(ucsd_draft_close) ucsd_draft_t draft;
        const char *path = ucsd_strf(&job->arena, "%.*s%s", stem_length, page, files[file].name);
        const char *next = ucsd_strf(&job->arena, "%s.new", path);

        ucsd_draft_open(&draft, directory);
        if (!fill(job, &draft, file) || ucsd_draft_publish(&draft, next) != 0) {
            return false;
        }
        if (rename(next, path) != 0) {
            unlink(next);
            return false;
        }
    }
    return true;
}
