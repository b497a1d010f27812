#include "unwind/cfi.h"

#include "unwind/eh_frame.h"

/* The address of a search table with one row; bits 8 to 39 hold the row itself. */
#define TAG_MASK  UINT64_C(0xffff000000000000)
#define TABLE_TAG UINT64_C(0x7ab1000000000000)

typedef struct {
    ucsd_fde_t fde;
    ucsd_regs_t regs;
    ucsd_window_t window;
    uint64_t last_address; /* of the latest load */
} session_t;

bool ucsd_cfi_table_word(uint64_t address, unw_word_t *word_p)
{
    if ((address & TAG_MASK) != TABLE_TAG) {
        return false;
    }
    *word_p = (address >> 8) << 32; /* two int32_t: the function at 0, then its FDE */
    return true;
}

static int describe_fde(const ucsd_fde_t *fde, unw_addr_space_t unw_space, uint64_t ip,
                        unw_proc_info_t *info, int need_unwind_info, void *arg)
{
    uint64_t row = (uint32_t)(fde->address - fde->code.start);
    unw_dyn_info_t table = {
        .start_ip = fde->code.start,
        .end_ip = fde->code.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = fde->code.start, .table_len = 1, .table_data = TABLE_TAG | row << 8},
    };

    return ucsd_libraries.search_table(unw_space, ip, &table, info, need_unwind_info, arg);
}

static bool find_fde(ucsd_module_t *module, uint64_t ip, ucsd_fde_t *fde)
{
    return module != NULL && ucsd_has_libunwind() && ucsd_fde_find(module, ip, fde);
}

int ucsd_cfi_proc_info(ucsd_module_t *module, unw_addr_space_t unw_space, uint64_t ip,
                       unw_proc_info_t *info, int need_unwind_info, void *arg)
{
    ucsd_fde_t fde;

    return find_fde(module, ip, &fde)
               ? describe_fde(&fde, unw_space, ip, info, need_unwind_info, arg)
               : -UNW_ENOINFO;
}

static int find_proc_info(unw_addr_space_t unw_space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *arg)
{
    const session_t *session = arg;

    /* On UNW_ENOINFO libunwind would guess, and its guesses look like facts. */
    return ucsd_range_holds(session->fde.code, ip) &&
                   describe_fde(&session->fde, unw_space, ip, info, need_unwind_info, arg) == 0
               ? 0
               : -UNW_EINVAL;
}

void ucsd_cfi_put_unwind_info(unw_addr_space_t unw_space, unw_proc_info_t *info, void *arg)
{
    (void)unw_space, (void)info, (void)arg;
}

int ucsd_cfi_no_dynamic_info(unw_addr_space_t unw_space, unw_word_t *list_p, void *arg)
{
    (void)unw_space, (void)arg;
    *list_p = 0;
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t unw_space, unw_word_t address, unw_word_t *word_p, int write,
                      void *arg)
{
    session_t *session = arg;

    (void)unw_space, (void)write;
    if (ucsd_cfi_table_word(address, word_p)) {
        return 0;
    }
    session->last_address = address;
    return ucsd_window_get(&session->window, address, word_p, UCSD_WORD) ? 0 : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t unw_space, unw_regnum_t reg, unw_word_t *word_p, int write,
                      void *arg)
{
    const session_t *session = arg;

    (void)unw_space, (void)write;
    if (reg < 0 || reg >= UCSD_REG_COUNT || !ucsd_regs_knows(&session->regs, (unsigned)reg)) {
        return -UNW_EBADREG;
    }
    *word_p = session->regs.value[reg];
    return 0;
}

unw_accessors_t ucsd_cfi_accessors = {
    .find_proc_info = find_proc_info,
    .put_unwind_info = ucsd_cfi_put_unwind_info,
    .get_dyn_info_list_addr = ucsd_cfi_no_dynamic_info,
    .access_mem = access_mem,
    .access_reg = access_reg,
};

static void fetch_register(unw_cursor_t *cursor, unsigned reg, ucsd_regs_t *regs)
{
    if (ucsd_libraries.get_reg(cursor, (unw_regnum_t)reg, &regs->value[reg]) == 0) {
        regs->known |= UCSD_BIT(reg);
    }
}

bool ucsd_cfi_step(ucsd_module_t *module, uint64_t ip, ucsd_regs_t *regs, uint64_t *location_p)
{
    UCSD_KEEP_ERRNO();
    session_t session = {.regs = *regs};
    unw_cursor_t cursor;

    if (!find_fde(module, ip, &session.fde)) {
        return false;
    }
    ucsd_window_init(&session.window, module->space);
    session.regs.value[UCSD_REG_IP] = ip;
    if (ucsd_libraries.init_remote(&cursor, ucsd_libraries.unw_space, &session) != 0 ||
        ucsd_libraries.step(&cursor) <= 0) {
        return false;
    }

    *location_p = session.last_address; /* a step ends by loading the return address */
    *regs = (ucsd_regs_t){0};
    fetch_register(&cursor, UCSD_REG_IP, regs);
    fetch_register(&cursor, UCSD_REG_SP, regs);
    for (size_t i = 0; i < UCSD_SAVED_COUNT; i++) {
        fetch_register(&cursor, ucsd_saved_regs[i], regs);
    }
    return true;
}
