/* A held thread, as libunwind's remote API wants to see it. Each `arg` is a ucsd_thread_t. */
#include "remote/remote.h"
#include "unwind/cfi.h"

#include <string.h>

static ucsd_space_t *space_of(const ucsd_thread_t *thread)
{
    return ucsd_remote_space(thread->remote);
}

static int find_proc_info(unw_addr_space_t unw_space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *arg)
{
    return ucsd_cfi_proc_info(ucsd_module_at(space_of(arg), ip), unw_space, ip, info,
                              need_unwind_info, arg);
}

static int access_mem(unw_addr_space_t unw_space, unw_word_t address, unw_word_t *word_p, int write,
                      void *arg)
{
    (void)unw_space;
    return !write && (ucsd_cfi_table_word(address, word_p) ||
                      ucsd_space_get(space_of(arg), address, word_p, sizeof(*word_p)))
               ? 0
               : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t unw_space, unw_regnum_t reg, unw_word_t *word_p, int write,
                      void *arg)
{
    (void)unw_space;
    if (write) {
        return -UNW_EREADONLYREG;
    }
    return ucsd_thread_register(arg, (unsigned)reg, word_p) == UCS_OK ? 0 : -UNW_EBADREG;
}

static int access_fpreg(unw_addr_space_t unw_space, unw_regnum_t reg, unw_fpreg_t *value_p,
                        int write, void *arg)
{
    uint8_t bytes[16];

    (void)unw_space;
    if (write || ucsd_thread_fp_register(arg, (unsigned)reg, bytes) != UCS_OK) {
        return write ? -UNW_EREADONLYREG : -UNW_EBADREG;
    }
    memcpy(value_p, bytes, UCSD_MIN(sizeof(bytes), sizeof(*value_p)));
    return 0;
}

static int resume(unw_addr_space_t unw_space, unw_cursor_t *cursor, void *arg)
{
    (void)unw_space, (void)cursor;
    ucsd_remote_resume(((ucsd_thread_t *)arg)->remote);
    return 0;
}

static int get_proc_name(unw_addr_space_t unw_space, unw_word_t address, char *name, size_t size,
                         unw_word_t *offset_p, void *arg)
{
    ucs_status_t status = ucsd_function_name(space_of(arg), address, name, size, offset_p);

    (void)unw_space;
    return status == UCS_OK ? 0 : status == UCS_ERR_BUFFER_TOO_SMALL ? -UNW_ENOMEM : -UNW_ENOINFO;
}

UCSD_EXPORT unw_accessors_t *ucsd_unw_accessors(void)
{
    /* A caller's libunwind may be newer than ours and copy a longer table, so zeros follow it. */
    static struct {
        unw_accessors_t accessors;
        void *later_members[8];
    } table = {.accessors = {.find_proc_info = find_proc_info,
                             .put_unwind_info = ucsd_cfi_put_unwind_info,
                             .get_dyn_info_list_addr = ucsd_cfi_no_dynamic_info,
                             .access_mem = access_mem,
                             .access_reg = access_reg,
                             .access_fpreg = access_fpreg,
                             .resume = resume,
                             .get_proc_name = get_proc_name}};

    return &table.accessors;
}
