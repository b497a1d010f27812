/*
 * libunwind can take a step, but cannot say how it did. To get a recipe that can be cached, we let
 * it step once from made-up registers whose values name them, with a memory in which each word
 * names the load that fetched it. The caller's registers then spell out the rules.
 */
#include "unwind/cfi.h"

#include "unwind/eh_frame.h"

/* A made-up value is TAG | origin << 40, plus a signed offset. No real address looks like it. */
#define TAG_MASK     UINT64_C(0xffff000000000000)
#define SYMBOL_TAG   UINT64_C(0x5ca1000000000000)
#define ORIGIN_SHIFT 40
#define ORIGIN_LOAD  UCSD_REG_COUNT /* origins from here on are loads, those below registers */
#define LOADS_MAX    24

/* The address of a search table with one row; bits 8 to 39 hold the row itself. */
#define TABLE_TAG UINT64_C(0x7ab1000000000000)

typedef struct {
    ucsd_module_t *module;
    ucsd_fde_t fde;
    ucsd_regs_t regs;
    ucsd_window_t window;
    bool is_symbolic;
    uint64_t loads[LOADS_MAX];
    unsigned load_count;
    uint64_t last_address; /* of the latest real load */
} session_t;

typedef struct {
    unsigned origin;
    int32_t offset;
} symbol_t;

static uint64_t make_symbol(unsigned origin)
{
    return SYMBOL_TAG | (uint64_t)origin << ORIGIN_SHIFT | UCSD_BIT(ORIGIN_SHIFT - 1);
}

static bool read_symbol(const session_t *session, uint64_t value, symbol_t *symbol)
{
    symbol->origin = (value >> ORIGIN_SHIFT) & 0xff;

    int64_t offset = (int64_t)(value - make_symbol(symbol->origin));
    symbol->offset = (int32_t)offset;
    return offset == symbol->offset && symbol->origin < ORIGIN_LOAD + session->load_count;
}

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
    return module != NULL && ucsd_libraries.unw_space != NULL && ucsd_fde_find(module, ip, fde);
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

static int symbolic_load(session_t *session, uint64_t address, unw_word_t *word_p)
{
    unsigned load = 0;

    while (load < session->load_count && session->loads[load] != address) {
        load++;
    }
    if (load == LOADS_MAX) {
        return -UNW_EINVAL;
    }
    session->loads[load] = address;
    session->load_count = UCSD_MAX(session->load_count, load + 1);
    *word_p = make_symbol(ORIGIN_LOAD + load);
    return 0;
}

static int access_mem(unw_addr_space_t unw_space, unw_word_t address, unw_word_t *word_p, int write,
                      void *arg)
{
    session_t *session = arg;

    (void)unw_space, (void)write;
    if (ucsd_cfi_table_word(address, word_p)) {
        return 0;
    }
    if (session->is_symbolic && (address & TAG_MASK) == SYMBOL_TAG) {
        return symbolic_load(session, address, word_p);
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

/* Returns what unw_step() did. */
static int step(session_t *session, uint64_t ip, ucsd_regs_t *caller, uint64_t *location_p)
{
    unw_cursor_t cursor;

    ucsd_window_init(&session->window, session->module->space);
    session->regs.value[UCSD_REG_IP] = ip;

    int result = ucsd_libraries.init_remote(&cursor, ucsd_libraries.unw_space, session);
    if (result == 0 && (result = ucsd_libraries.step(&cursor)) > 0) {
        *location_p = session->last_address; /* a step ends by loading the return address */
        *caller = (ucsd_regs_t){0};
        fetch_register(&cursor, UCSD_REG_IP, caller);
        fetch_register(&cursor, UCSD_REG_SP, caller);
        for (size_t i = 0; i < UCSD_SAVED_COUNT; i++) {
            fetch_register(&cursor, ucsd_saved_regs[i], caller);
        }
    }
    return result;
}

static bool read_cfa(const session_t *session, uint64_t value, ucsd_recipe_t *recipe)
{
    symbol_t cfa;

    if (!read_symbol(session, value, &cfa)) {
        return false;
    }
    if (cfa.origin >= ORIGIN_LOAD) {
        recipe->cfa_is_indirect = true;
        recipe->cfa_addend = cfa.offset;
        if (!read_symbol(session, session->loads[cfa.origin - ORIGIN_LOAD], &cfa)) {
            return false;
        }
    }
    recipe->cfa_reg = (uint8_t)cfa.origin;
    recipe->cfa_offset = cfa.offset;
    return cfa.origin < ORIGIN_LOAD;
}

static bool read_rule(const session_t *session, const ucsd_regs_t *caller, unsigned reg,
                      ucsd_reg_rule_t *rule)
{
    symbol_t symbol;

    if (!ucsd_regs_knows(caller, reg)) {
        *rule = (ucsd_reg_rule_t){.kind = UCSD_RULE_LOST};
        return true;
    }
    if (!read_symbol(session, caller->value[reg], &symbol) || symbol.offset != 0) {
        return false;
    }
    if (symbol.origin < ORIGIN_LOAD) {
        *rule = symbol.origin == reg ? (ucsd_reg_rule_t){.kind = UCSD_RULE_SAME}
                                     : (ucsd_reg_rule_t){UCSD_RULE_IN_REG, symbol.origin, 0};
        return true;
    }

    uint64_t address = session->loads[symbol.origin - ORIGIN_LOAD];
    int64_t from_cfa = (int64_t)(address - caller->value[UCSD_REG_SP]);
    if (from_cfa == (int32_t)from_cfa) {
        *rule = (ucsd_reg_rule_t){UCSD_RULE_AT_CFA, 0, (int32_t)from_cfa};
        return true;
    }
    bool is_plain = read_symbol(session, address, &symbol) && symbol.origin < ORIGIN_LOAD;
    *rule = (ucsd_reg_rule_t){UCSD_RULE_AT_REG, symbol.origin, symbol.offset};
    return is_plain;
}

bool ucsd_cfi_recipe(ucsd_module_t *module, uint64_t ip, ucsd_recipe_t *recipe)
{
    session_t session = {.module = module, .is_symbolic = true, .regs.known = UINT64_MAX};
    ucsd_regs_t caller;
    uint64_t location;

    if (!find_fde(module, ip, &session.fde)) {
        return false;
    }
    for (unsigned reg = 0; reg < UCSD_REG_COUNT; reg++) {
        session.regs.value[reg] = make_symbol(reg);
    }

    int result = step(&session, ip, &caller, &location);
    *recipe = (ucsd_recipe_t){.method = UCSD_METHOD_CFI};

    bool is_plain = result > 0 && read_cfa(&session, caller.value[UCSD_REG_SP], recipe) &&
                    read_rule(&session, &caller, UCSD_REG_IP, &recipe->return_address);
    for (size_t i = 0; is_plain && i < UCSD_SAVED_COUNT; i++) {
        is_plain = read_rule(&session, &caller, ucsd_saved_regs[i], &recipe->saved[i]);
    }
    recipe->kind = is_plain      ? UCSD_RECIPE_FRAME
                   : result == 0 ? UCSD_RECIPE_OUTERMOST
                                 : UCSD_RECIPE_EXPRESSION;
    return true;
}

bool ucsd_cfi_step(ucsd_module_t *module, uint64_t ip, ucsd_regs_t *regs, uint64_t *location_p)
{
    UCSD_KEEP_ERRNO();
    session_t session = {.module = module, .regs = *regs};

    return find_fde(module, ip, &session.fde) && step(&session, ip, regs, location_p) > 0;
}
