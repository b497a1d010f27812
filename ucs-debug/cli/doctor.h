/* What will and will not work on this machine. Each check prints its findings. */
#ifndef UCSD_CLI_DOCTOR_H
#define UCSD_CLI_DOCTOR_H

#include "base/output.h"
#include "config/config.h"
#include "util/memory.h"

/** The subcommand that does nothing but crash. */
#define UCSD_VICTIM_COMMAND "internal-victim"

typedef enum {
    UCSD_FINDING_OK,
    UCSD_FINDING_NOTE,   /* something is lost, or may be */
    UCSD_FINDING_FAILURE /* there will be no report */
} ucsd_finding_t;

typedef struct {
    const ucsd_config_t *config;
    ucsd_arena_t arena;
    ucsd_finding_t worst;
} ucsd_checkup_t;

/** Print one. @a remedy is NULL exactly when all is well. */
void ucsd_find(ucsd_checkup_t *checkup, ucsd_finding_t finding, const char *topic, const char *text,
               const char *remedy);

/* product.c */
void ucsd_check_reporter(ucsd_checkup_t *checkup);
void ucsd_check_symbolizers(ucsd_checkup_t *checkup);
void ucsd_check_cache(ucsd_checkup_t *checkup);

/* system.c */
void ucsd_check_ptrace(ucsd_checkup_t *checkup);
void ucsd_check_cores(ucsd_checkup_t *checkup);
void ucsd_check_limits(ucsd_checkup_t *checkup);

/* software.c */
void ucsd_check_launchers(ucsd_checkup_t *checkup);
void ucsd_check_mpis(ucsd_checkup_t *checkup);
void ucsd_check_ucx(ucsd_checkup_t *checkup);

int ucsd_crash_on_purpose(void);

#endif
