/* What the library learns at start, since a crash may come after chdir() or clearenv(). */
#ifndef UCSD_DEBUG_STATE_H
#define UCSD_DEBUG_STATE_H

#include "base/text.h"
#include "protocol/environment.h"
#include "protocol/request.h"
#include "signal/spawn.h"

typedef struct {
    ucsd_config_t config;
    ucsd_identity_t identity;               /* without the host */
    char token[UCSD_TOKEN_LENGTH + 1];      /* empty unless under `ucs-debug run` */
    char launcher[16];                      /* as in UCSD_LAUNCHER_VARIABLE, or empty */
    char reporter[PATH_MAX];                /* empty if there is none, or it must not be run */
    char **environment;                     /* for the reporter */
    bool can_unwind;                        /* not before our start, and never in a launcher */
    void (*load_unwinders_libraries)(void); /* with can_unwind; it leaves dlerror() as it was */
    bool (*describe_mpi_call)(ucsd_text_t *text); /* the MPI layer's, or NULL */
} ucsd_state_t;

extern ucsd_state_t ucsd_state;

/** Whether a `run` listens, through stderr or through the spool. */
bool ucsd_is_heard(void);

/** The file that holds @a address, or "". From glibc 2.35 on this needs hardly any stack. */
const char *ucsd_module_path_at(const void *address);

/** Fill in the members that every task needs. */
void ucsd_request_begin(ucsd_request_t *request, ucsd_task_t task);

/** Have the reporter carry out @a request. Returns its exit status, or a UCSD_SPAWN_* failure. */
int ucsd_request_send(const ucsd_request_t *request, ucsd_spawn_t spawn);

#endif
