/* The option table. A row gives an option its variable, its flag, its help and its man entry. */
#ifndef UCSD_CONFIG_OPTIONS_H
#define UCSD_CONFIG_OPTIONS_H

#include "config/config.h"

typedef struct {
    /** Store a trimmed value, or return false and leave @a field as it was. */
    bool (*parse)(const ucsd_option_t *option, const char *value, void *field);
    void (*print)(const ucsd_option_t *option, const void *field, ucsd_text_t *text);
    const char *syntax;    /* NULL for one of the option's choices */
    bool empty_is_a_value; /* else an empty variable counts as unset */
} ucsd_option_type_t;

struct ucsd_option {
    const char *name; /* without the prefix */
    const ucsd_option_type_t *type;
    const char *const *choices;
    size_t offset;
    const char *dfl;
    const char *doc;
    bool is_from_ucx; /* UCX_name is honoured too */
    bool needs_trust; /* never taken from another user's file */
};

/** Ends with a row whose name is NULL. */
extern const ucsd_option_t ucsd_options[];

#define UCSD_OPTIONS_MAX 32

extern const ucsd_option_type_t ucsd_type_actions, ucsd_type_signals, ucsd_type_signal,
    ucsd_type_choice, ucsd_type_duration, ucsd_type_hang_timeout, ucsd_type_text, ucsd_type_ranks,
    ucsd_type_core_ranks;

/** Parse @a value, as people type it, into @a config. */
bool ucsd_option_set(const ucsd_option_t *option, const char *value, ucsd_config_t *config);
void ucsd_option_print(const ucsd_option_t *option, const ucsd_config_t *config, ucsd_text_t *text);

/** Append what the option accepts. */
void ucsd_option_describe(const ucsd_option_t *option, ucsd_text_t *text);

/** Cut white space from both ends, in place. */
char *ucsd_trim(char *text);

#endif
