/* Reading a launcher's command line by the launcher's own rules. */
#ifndef UCSD_LAUNCH_SYNTAX_H
#define UCSD_LAUNCH_SYNTAX_H

#include "util/list.h"

/** What follows an option's name. */
typedef enum {
    UCSD_TAKES_NOTHING,
    UCSD_TAKES_ATTACHED, /* perhaps a value, but only as in --name=VALUE or -nVALUE */
    UCSD_TAKES_ONE,
    UCSD_TAKES_TWO,
    UCSD_TAKES_SETTING, /* NAME VALUE, or NAME=VALUE */
    UCSD_TAKES_COUNT
} ucsd_takes_t;

/** Whether several one-letter options can share a dash, and where their values are then. */
typedef enum {
    UCSD_CLUSTERS_NONE,
    UCSD_CLUSTERS_GETOPT,       /* -ln4: the rest of the word is the value */
    UCSD_CLUSTERS_VALUES_FOLLOW /* -nx 4 NAME: each letter takes the next words */
} ucsd_clusters_t;

typedef struct {
    /** All options, without dashes: "quiet|q verbose|v". The first name stands for the others. */
    const char *options[UCSD_TAKES_COUNT];
    ucsd_clusters_t clusters;
    bool allows_one_dash; /* before a long name */
    bool allows_equals;   /* --name=VALUE */
    bool allows_abbreviations;
    bool ignores_case;
} ucsd_syntax_t;

/** A value of an option, and where it stands. */
typedef struct {
    const char *text; /* "" if there is none */
    size_t index;     /* of its argument */
    size_t offset;    /* in that argument */
} ucsd_option_value_t;

typedef struct {
    const char *name; /* its first name in the table, however it was spelled */
    ucsd_takes_t takes;
    ucsd_option_value_t values[2];
    size_t value_count;
} ucsd_launcher_option_t;

typedef struct {
    ucsd_list_t options; /* each ucsd_launcher_option_t, in the order of the line */
    ucsd_list_t starts;  /* a size_t for each part between colons: the index of its first word */
    size_t unknown;      /* the index of the option at which reading had to stop, or 0 */
} ucsd_parsed_t;

/** Find the launcher's own options in @a arguments, which begin with its name. */
ucsd_parsed_t ucsd_syntax_parse(const ucsd_syntax_t *syntax, const ucsd_list_t *arguments,
                                ucsd_arena_t *arena);

/** Whether @a option is one of @a names, which has spaces between them. */
bool ucsd_option_is(const ucsd_launcher_option_t *option, const char *names);

/** The value of the last option that is one of @a names, or NULL. */
const char *ucsd_parsed_value(const ucsd_parsed_t *parsed, const char *names);

/** Append @a option to another command line, as @a dashes, its name and its values. */
void ucsd_option_copy(const ucsd_launcher_option_t *option, const char *dashes,
                      ucsd_list_t *arguments, ucsd_arena_t *arena);

#endif
