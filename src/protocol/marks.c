#include "protocol/marks.h"

#include "protocol/environment.h"
#include "protocol/hearing.h"
#include "protocol/version.h"

#include <limits.h>

/* " {ucs-debug:TOKEN:" */
#define HEAD_LENGTH (sizeof(UCSD_MARK_START) - 1 + UCSD_TOKEN_LENGTH + 1)

/* 0 stays 0 both ways. */
static ucsd_time_t age_of(double start)
{
    return start != 0 ? (ucsd_time_t)UCSD_MAX((ucsd_wall_time() - start) * UCSD_SECOND, 1.0) : 0;
}

static double start_of(uint64_t age)
{
    return age != 0 ? ucsd_wall_time() - (double)age / UCSD_SECOND : 0;
}

void ucsd_mark_format(ucsd_text_t *line, const char *token, const ucsd_mark_facts_t *facts)
{
    ucsd_text_add(line, UCSD_MARK_START "%s:%c", token, facts->type);
    switch (facts->type) {
    case UCSD_MARK_LEAVING:
        ucsd_text_add(line, " %d %d", facts->launcher, facts->job_size);
        break;
    case UCSD_MARK_PIECE:
        ucsd_text_add(line, "%d %.*s", UCSD_PROTOCOL_VERSION, (int)facts->piece_length,
                      facts->piece);
        break;
    case UCSD_MARK_END:
        ucsd_text_add(line, "%d %d %d %d %d %ld %lu %ld %s", UCSD_PROTOCOL_VERSION, facts->launcher,
                      facts->job_size, facts->verdict_kind, facts->role, facts->hold,
                      facts->signature, age_of(facts->worker_start), facts->cause);
        break;
    case UCSD_MARK_STUCK:
        ucsd_text_add(line, "%d %d %d %ld %d", UCSD_PROTOCOL_VERSION, facts->launcher,
                      facts->job_size, facts->hang_timeout, facts->aborts);
        break;
    default:
        break;
    }
    ucsd_text_add(line, "}");
}

void ucsd_mark_write(ucsd_text_t *line, const char *token, const ucsd_mark_facts_t *facts)
{
    if (ucsd_stderr_reaches_run()) {
        ucsd_mark_format(line, token, facts);
    }
}

const char *ucsd_mark_find(const char *text, size_t size, const char *token)
{
    char head[HEAD_LENGTH + 1];

    /* Most output has no brace, and that is much faster to find out. */
    if (memchr(text, '{', size) == NULL) {
        return NULL;
    }
    ucsd_format(head, sizeof(head), UCSD_MARK_START "%s:", token);
    return memmem(text, size, head, strlen(head));
}

/* Also skips the space after it. The mark's closing brace keeps it within the mark. */
static uint64_t next_number(const char **at_p, uint64_t max)
{
    uint64_t value = 0;

    if (!ucsd_parse_number(at_p, 10, &value)) {
        value = 0;
    }
    if (**at_p == ' ') {
        (*at_p)++;
    }
    return UCSD_MIN(value, max);
}

static void read_job(const char **at_p, ucsd_mark_facts_t *facts)
{
    facts->launcher = (pid_t)next_number(at_p, INT_MAX);
    facts->job_size = (int)next_number(at_p, INT_MAX);
}

static void read_facts(const char *at, const char *end, ucsd_mark_facts_t *facts)
{
    uint64_t version = next_number(&at, INT_MAX);
    bool is_ours = version == UCSD_PROTOCOL_VERSION;

    if (facts->type == UCSD_MARK_LEAVING) {
        read_job(&at, facts);
    } else if (facts->type == UCSD_MARK_PIECE && is_ours) {
        facts->piece = at;
        facts->piece_length = (size_t)(end - at);
    } else if (facts->type == UCSD_MARK_END && is_ours) {
        read_job(&at, facts);
        facts->verdict_kind = (int)next_number(&at, INT_MAX);
        facts->role = (ucsd_role_t)next_number(&at, CHAR_MAX);
        facts->hold = (ucsd_time_t)next_number(&at, UCSD_NEVER);
        facts->signature = next_number(&at, UINT64_MAX);
        facts->worker_start = start_of(next_number(&at, UCSD_NEVER));
        memcpy(facts->cause, at, UCSD_MIN((size_t)(end - at), sizeof(facts->cause) - 1));
    } else if (facts->type == UCSD_MARK_STUCK && is_ours) {
        read_job(&at, facts);
        facts->hang_timeout = (ucsd_time_t)next_number(&at, UCSD_NEVER);
        facts->aborts = next_number(&at, 1) != 0;
    } else {
        facts->type = UCSD_MARK_FOREIGN;
    }
}

size_t ucsd_mark_read(const char *mark, size_t size, ucsd_mark_facts_t *facts)
{
    const char *end = memchr(mark, '}', size);

    *facts = (ucsd_mark_facts_t){.type = size > HEAD_LENGTH ? (ucsd_mark_t)mark[HEAD_LENGTH] : 0};
    if (end == NULL || (size_t)(end - mark) <= HEAD_LENGTH) {
        return 0;
    }

    const char *type = mark + HEAD_LENGTH;
    if (*type != UCSD_MARK_FATAL && *type != UCSD_MARK_EFFECT && *type != UCSD_MARK_OTHER) {
        read_facts(type + 1, end, facts);
    }
    return (size_t)(end + 1 - mark);
}
