/* The settings, and where they come from: UCS_X, then UCX_X, then ucx.conf, then the default. */
#ifndef UCSD_CONFIG_CONFIG_H
#define UCSD_CONFIG_CONFIG_H

#include "base/signames.h"
#include "base/sys.h"

/** The size of every setting that is text. A longer value is refused, never cut. */
#define UCSD_DISTINCT "distinct" /* in core_ranks */

#define UCSD_SETTING_SIZE 1024

enum {
    UCSD_ACTION_BACKTRACE = 1 << 0,
    UCSD_ACTION_FREEZE = 1 << 1,
    UCSD_ACTION_DEBUG = 1 << 2
};

/* Each of these lists is in the order of the enumeration that follows it. */
#define UCSD_DETAIL_NAMES "brief", "normal", "full"
typedef enum {
    UCSD_DETAIL_BRIEF,
    UCSD_DETAIL_NORMAL,
    UCSD_DETAIL_FULL
} ucsd_detail_t;

#define UCSD_SYMBOLIZER_NAMES "auto", "dw", "bfd"
typedef enum {
    UCSD_SYMBOLIZER_AUTO,
    UCSD_SYMBOLIZER_DW,
    UCSD_SYMBOLIZER_BFD
} ucsd_symbolizer_kind_t;

#define UCSD_ON_HANG_NAMES "report", "abort"
typedef enum {
    UCSD_ON_HANG_REPORT,
    UCSD_ON_HANG_ABORT
} ucsd_on_hang_t;

/** UCX's levels, with its numbers; the verbose ones follow these. */
typedef enum {
    UCSD_UCX_FATAL,
    UCSD_UCX_ERROR,
    UCSD_UCX_WARN,
    UCSD_UCX_DIAG
} ucsd_ucx_level_t;

extern const char *const ucsd_ucx_level_names[];

/** Without pointers, so that the reporter can be sent a copy. */
typedef struct {
    unsigned handle_errors;
    ucsd_sigset_t error_signals;
    int debug_signo;
    int log_level_trigger;
    int report_detail;
    int report_variables;
    int symbolizer;
    int on_hang;
    int has_mpi_layer;
    int auto_run;
    ucsd_time_t freeze_timeout;
    ucsd_time_t report_timeout;
    ucsd_time_t hold_timeout;
    ucsd_time_t hang_timeout; /* UCSD_NEVER for both off and auto */
    bool finds_deadlocks;     /* it is auto */
    char gdb_command[UCSD_SETTING_SIZE];
    char mail_to[UCSD_SETTING_SIZE];
    char mail_footer[UCSD_SETTING_SIZE];
    char freeze_ranks[UCSD_SETTING_SIZE]; /* empty for all */
    char core_ranks[UCSD_SETTING_SIZE];
    char report_dir[UCSD_SETTING_SIZE];
    char debug_dirs[UCSD_SETTING_SIZE];
    char cache_dir[UCSD_SETTING_SIZE];
} ucsd_config_t;

typedef struct ucsd_option ucsd_option_t;

/** One value that was met, for an observer. */
typedef struct {
    const ucsd_option_t *option;
    const char *name;
    const char *value;
    const char *file;    /* NULL for the environment */
    const char *problem; /* why it is ignored, or NULL if it was taken */
} ucsd_setting_t;

typedef struct {
    const char *libucs; /* the path of libucs, beside which a ucx.conf may lie; or NULL */
    void (*observe)(const ucsd_setting_t *setting, void *arg);
    void *arg;
} ucsd_config_sources_t;

/** Read every source. Bad values are skipped. A set-user-ID program gets only the defaults. */
void ucsd_config_load(ucsd_config_t *config, const ucsd_config_sources_t *sources);

/** Whether the setting for a directory says to use none. */
bool ucsd_is_turned_off(const char *directory);

/** A hash of the name and the value, in hex. */
#define UCSD_SETTING_KEY_SIZE 17
void ucsd_setting_key(const ucsd_setting_t *setting, char key[UCSD_SETTING_KEY_SIZE]);

/** Print why a setting is ignored. */
void ucsd_setting_warn(const ucsd_setting_t *setting);

#endif
