/* What the files of Linux's ucsd_os share. */
#ifndef UCSD_REMOTE_LINUX_H
#define UCSD_REMOTE_LINUX_H

#include "remote/os.h"

/** Open /proc/PID/NAME. */
int ucsd_linux_open(pid_t pid, const char *name);

/** As ucsd_linux_status(), for the file @a name. */
void ucsd_linux_field(pid_t pid, const char *name, const char *field, char *value, size_t size);

/** The stop that a held thread is in: UCS_ERR_TIMED_OUT if none yet, UCS_ERR_NO_ELEM if it ended.
 */
ucs_status_t ucsd_linux_poll(pid_t pid, ucsd_thread_t *thread, int *stop_p);

bool ucsd_linux_get_regs(pid_t tid, ucsd_kernel_regs_t *regs);
bool ucsd_linux_set_regs(pid_t tid, ucsd_kernel_regs_t *regs);

ucsd_glance_t ucsd_linux_glance(pid_t tid);

/** Take a cut transfer a step further. True once there is none, and the thread can be let go. */
bool ucsd_linux_finish_transfer(pid_t pid, ucsd_thread_t *thread, ucsd_time_t deadline);

#endif
