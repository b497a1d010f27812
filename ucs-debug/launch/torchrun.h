/* What the investigator needs to know of torchrun beyond its ucsd_launcher_t. */
#ifndef UCSD_LAUNCH_TORCHRUN_H
#define UCSD_LAUNCH_TORCHRUN_H

#include "launch/launcher.h"

/** The subcommand that stands in for a second job: it puts its question into the shared spool. */
#define UCSD_PEERS_COMMAND "internal-ask-peers"

/** How a torchrun on several nodes reaches the `run` above each of the others. */
typedef struct ucsd_peers {
    const char *spool; /* the same directory for all of them */
    const char *name;  /* of this one among them */
    int count;         /* of the others, at most */
} ucsd_peers_t;

#endif
