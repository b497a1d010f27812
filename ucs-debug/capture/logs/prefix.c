#include "capture/logs/prefix.h"

#include "base/text.h"

#include <ctype.h>
#include <limits.h>

#define PREFIX_LENGTH_MAX 160

static bool read_own_prefix(const char *start, size_t length, ucsd_own_prefix_t *prefix)
{
    char copy[PREFIX_LENGTH_MAX];
    uint64_t pid;
    uint64_t rank;

    ucsd_format(copy, sizeof(copy), "%.*s", (int)UCSD_MIN(length, sizeof(copy) - 1), start);

    size_t host_length = strcspn(copy + 1, ":[] ");
    const char *at = copy + 1 + host_length;
    if (*at++ != ':' || !ucsd_parse_number(&at, 10, &pid) || !ucsd_starts_with(at, " rank ")) {
        return false;
    }
    at += strlen(" rank ");
    if (!ucsd_parse_number(&at, 10, &rank) || !ucsd_starts_with(at, "] ") || pid > INT_MAX ||
        rank > INT_MAX) {
        return false;
    }
    *prefix = (ucsd_own_prefix_t){
        start, (size_t)(at - copy) + strlen("] "), {.pid = (pid_t)pid, .rank = (int)rank}};
    ucsd_format(prefix->identity.host, sizeof(prefix->identity.host), "%.*s", (int)host_length,
                copy + 1);
    return true;
}

bool ucsd_find_own_prefix(const char *line, size_t length, ucsd_own_prefix_t *prefix)
{
    const char *end = line + length;

    for (const char *at = line;
         (at = memmem(at, (size_t)(end - at), " rank ", strlen(" rank "))) != NULL; at++) {
        size_t reach = UCSD_MIN((size_t)(at - line), (size_t)PREFIX_LENGTH_MAX);
        const char *open = memrchr(at - reach, '[', reach);

        if (open != NULL && read_own_prefix(open, (size_t)(end - open), prefix)) {
            return true;
        }
    }
    return false;
}

/*
 * In these, # is digits, R the rank's digits, @ a word, _ any number of spaces, and ? one space or
 * none. The first that matches counts.
 */
static const char *const open_mpi_tags[] = {
    "[#,R]<@>:?", "[#,R][@:#]<@>:?", "[@,R]<@>:?",       "[R]<@>:?",
    "<@>:?",      "@ @ _# #:#:# #",  "[@ @ _# #:#:# #]", NULL,
};
static const char *const other_tags[] = {
    "[R] ",
    "[rankR]:?",
    "_R: ",
    "@ R: ", /* hydra, torch, srun, PALS */
    "#:#:#.# ",
    "#:#:# ",
    "[#-#-#T#:#:#.#Z] ",
    "#-#-#T#:#:#.#Z ",
    "#-#-#T#:#:#Z ",
    "[#-#-# #:#:#] ",
    "#-#-# ",
    NULL,
};

typedef struct {
    size_t length;
    int rank; /* or -1 */
} tags_t;

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character) ||
           (character != '\0' && strchr("-_.@", character) != NULL);
}

static size_t match(const char *pattern, const char *text, int *rank_p)
{
    const char *at = text;
    uint64_t number;
    int rank = *rank_p;

    for (; *pattern != '\0'; pattern++) {
        const char *before = at;

        if (*pattern == '#' || *pattern == 'R') {
            if (!ucsd_parse_number(&at, 10, &number) || number > INT_MAX) {
                return 0;
            }
            rank = *pattern == 'R' ? (int)number : rank;
        } else if (*pattern == '_' || *pattern == '?') {
            at += *pattern == '_' ? strspn(at, " ") : *at == ' ';
        } else if (*pattern == '@') {
            while (is_in_word(*at)) {
                at++;
            }
            if (at == before) {
                return 0;
            }
        } else if (*at++ != *pattern) {
            return 0;
        }
    }
    *rank_p = rank;
    return (size_t)(at - text);
}

static bool read_one_of(const char *const *patterns, const char *line, tags_t *tags)
{
    for (; *patterns != NULL; patterns++) {
        int rank = tags->rank;
        size_t length = match(*patterns, line + tags->length, &rank);

        /* Only the first rank counts: "[12] " later in a line is the index of a frame. */
        if (length > 0 &&
            (tags->rank < 0 || strchr(*patterns, 'R') == NULL || strchr(*patterns, '<') != NULL)) {
            *tags = (tags_t){tags->length + length, rank};
            return true;
        }
    }
    return false;
}

static tags_t read_tags(const char *line)
{
    tags_t tags = {0, -1};

    while (read_one_of(open_mpi_tags, line, &tags) || read_one_of(other_tags, line, &tags)) {
    }
    return tags;
}

/* The tags that end in the first "<stderr>:" of @a text; or NULL. */
static char *find_inner_tags(char *text, tags_t *tags)
{
    char *channel = strstr(text, "<std");

    for (char *at = channel != NULL ? channel - UCSD_MIN(channel - text, PREFIX_LENGTH_MAX) : NULL;
         at != NULL && at <= channel; at++) {
        *tags = (tags_t){0, -1};
        while (read_one_of(open_mpi_tags, at, tags)) {
        }
        if (at + tags->length > channel) {
            return at;
        }
    }
    return NULL;
}

char *ucsd_remove_tags(char *line, int *rank_p)
{
    tags_t tags = read_tags(line);
    char *text = line + tags.length;

    *rank_p = tags.rank;
    for (char *at = text; tags.length > 0 && (at = find_inner_tags(at, &tags)) != NULL;) {
        if (tags.rank != *rank_p) {
            *rank_p = tags.rank;
            text = at += tags.length;
        } else {
            memmove(at, at + tags.length, strlen(at + tags.length) + 1);
        }
    }
    return text;
}

bool ucsd_is_launcher_tag(const char *text, size_t length)
{
    char copy[PREFIX_LENGTH_MAX];

    return length < sizeof(copy) && ucsd_format(copy, sizeof(copy), "%.*s", (int)length, text) &&
           read_tags(copy).length == length;
}
