/*
 * When a rank dies, its peers lose their connections to it and report that too. Those reports are
 * effects that would bury their cause, so they are counted instead of shown.
 */
#include "job/watcher.h"

#include "base/output.h"
#include "base/text.h"

/* A job that is still running this long after a crash has survived it, and a new error is news. */
#define AFTERMATH (30 * UCSD_SECOND)

typedef struct {
    char text[UCSD_PREFIX_SIZE];
} prefix_t;

void ucsd_watcher_init(ucsd_watcher_t *watcher, const char *token)
{
    *watcher = (ucsd_watcher_t){.muted = UCSD_VECTOR_OF(prefix_t)};
    ucsd_format(watcher->mark, sizeof(watcher->mark), UCSD_MARK_START "%s:", token);
}

void ucsd_watcher_release(ucsd_watcher_t *watcher)
{
    ucsd_vector_release(&watcher->muted);
}

/* Find "[host:pid rank N] ", which a launcher's tag or the job's unfinished line may precede. */
static const char *find_prefix(const char *line, size_t length, prefix_t *prefix)
{
    const char *end = line + length;

    for (const char *at = line; (at = memmem(at, (size_t)(end - at), " rank ", 6)) != NULL; at++) {
        const char *open = memrchr(line, '[', (size_t)(at - line));
        const char *close = memchr(at, ']', (size_t)(end - at));

        if (open != NULL && close != NULL && memchr(open, ']', (size_t)(at - open)) == NULL &&
            memchr(open, ':', (size_t)(at - open)) != NULL &&
            ucsd_format(prefix->text, sizeof(prefix->text), "%.*s", (int)(close + 1 - open),
                        open)) {
            return open;
        }
    }
    return NULL;
}

static prefix_t *find_muted(const ucsd_watcher_t *watcher, const prefix_t *prefix)
{
    for (size_t i = watcher->muted.count; i-- > 0;) {
        prefix_t *muted = ucsd_vector_at(&watcher->muted, i);
        if (strcmp(muted->text, prefix->text) == 0) {
            return muted;
        }
    }
    return NULL;
}

static void begin_report(ucsd_watcher_t *watcher, const prefix_t *prefix, ucsd_mark_t kind)
{
    prefix_t *muted = find_muted(watcher, prefix);

    if (muted != NULL) {
        muted->text[0] = '\0';
    }
    if (kind == UCSD_MARK_FATAL) {
        if (watcher->fatal_count++ == 0) {
            memcpy(watcher->first_fatal, prefix->text, sizeof(prefix->text));
        }
        watcher->mutes_until = ucsd_deadline(AFTERMATH);
    } else if (kind == UCSD_MARK_NETWORK && ucsd_now() < watcher->mutes_until &&
               strcmp(prefix->text, watcher->first_fatal) != 0) {
        watcher->muted_count += ucsd_vector_push(&watcher->muted, prefix) != NULL;
    }
}

size_t ucsd_watcher_filter(ucsd_watcher_t *watcher, char *line, size_t length)
{
    size_t start_size = strlen(watcher->mark);
    size_t mark_size = start_size + strlen("K}");
    char *mark = memmem(line, length, watcher->mark, start_size);
    prefix_t prefix;

    if (mark == NULL && watcher->muted.count == 0) {
        return length;
    }

    const char *ours = find_prefix(line, length, &prefix);
    if (mark != NULL && mark + mark_size <= line + length) {
        if (ours != NULL) {
            begin_report(watcher, &prefix, (ucsd_mark_t)mark[start_size]);
        }
        length -= mark_size;
        memmove(mark, mark + mark_size, length - (size_t)(mark - line));
    }
    if (ours == NULL || find_muted(watcher, &prefix) == NULL) {
        return length;
    }

    length = (size_t)(ours - line);
    line[length] = '\n';
    return length > 0 ? length + 1 : 0;
}

void ucsd_watcher_conclude(const ucsd_watcher_t *watcher)
{
    if (watcher->fatal_count > 1) {
        ucsd_warn("%zu processes failed; the first to report was %s", watcher->fatal_count,
                  watcher->first_fatal);
    }
    if (watcher->muted_count > 0) {
        ucsd_warn("not shown: %zu more %s lost a connection after %s had failed",
                  watcher->muted_count, watcher->muted_count == 1 ? "rank" : "ranks",
                  watcher->first_fatal);
    }
}
