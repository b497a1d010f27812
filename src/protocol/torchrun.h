/*
 * Recognizing torchrun, which is a Python program and has no executable of its own, and its
 * workers, which are ranks without MPI. All of it is safe in a signal handler.
 */
#ifndef UCSD_PROTOCOL_TORCHRUN_H
#define UCSD_PROTOCOL_TORCHRUN_H

#include "base/sys.h"

/** torchrun sets this for its workers, and so all that they start has it too. */
#define UCSD_WORKER_VARIABLE "TORCHELASTIC_RUN_ID"

/** The causes of a worker's end that only follow from what another has done, or left undone. */
#define UCSD_CAUSE_PEER_LOST    "peer-lost"
#define UCSD_CAUSE_PEER_TIMEOUT "peer-timeout"

/** If @a argv has Python run torchrun, the index of the word that names it; else 0. */
size_t ucsd_torchrun_word(char *const *argv);

bool ucsd_is_torchrun(pid_t pid);

/** Whether torchrun has started it, or it has loaded torch and only wrappers stand in between. */
bool ucsd_is_worker(pid_t pid);

#endif
