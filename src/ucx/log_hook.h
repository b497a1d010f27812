/* Our handler in UCX's log, where alone most failures of the network show. */
#ifndef UCSD_UCX_LOG_HOOK_H
#define UCSD_UCX_LOG_HOOK_H

/** Push the handler into the libucs that @a handle is for, and turn on the level that it needs. */
void ucsd_log_hook_install(void *handle);

/** MPI has failed without saying why. If a socket has just failed too, report that first. */
void ucsd_log_hook_blame_socket(void);

#endif
