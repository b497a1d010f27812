/* What compiled programs have built into them. A line here may be added, but never changed. */
#include <ucs-debug/debug.h>
#include <ucs-debug/unwind.h>

#define SIZE(type, size) _Static_assert(sizeof(type) == (size), #type)
#define MEMBER(type, member, offset, size)                                                         \
    _Static_assert(offsetof(type, member) == (offset) && sizeof(((type *)0)->member) == (size),    \
                   #type "." #member)
#define VALUE(name, value) _Static_assert((name) == (value), #name)
#define DECLARED(name, type)                                                                       \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), type), #name)

SIZE(ucs_debug_address_info_t, 1168);
MEMBER(ucs_debug_address_info_t, file.path, 0, 512);
MEMBER(ucs_debug_address_info_t, file.base, 512, 8);
MEMBER(ucs_debug_address_info_t, function, 520, 128);
MEMBER(ucs_debug_address_info_t, source_file, 648, 512);
MEMBER(ucs_debug_address_info_t, line_number, 1160, 4);

SIZE(ucsd_module_info_t, 48);
MEMBER(ucsd_module_info_t, id, 0, 4);
MEMBER(ucsd_module_info_t, start, 8, 8);
MEMBER(ucsd_module_info_t, end, 16, 8);
MEMBER(ucsd_module_info_t, bias, 24, 8);
MEMBER(ucsd_module_info_t, path, 32, 8);
MEMBER(ucsd_module_info_t, build_id, 40, 8);

SIZE(ucsd_normalized_ip_t, 16);
MEMBER(ucsd_normalized_ip_t, module_id, 0, 4);
MEMBER(ucsd_normalized_ip_t, offset, 8, 8);

SIZE(ucsd_function_info_t, 24);
MEMBER(ucsd_function_info_t, start, 0, 8);
MEMBER(ucsd_function_info_t, end, 8, 8);
MEMBER(ucsd_function_info_t, module_id, 16, 4);
MEMBER(ucsd_function_info_t, flags, 20, 4);

SIZE(ucsd_cursor_t, 512);
MEMBER(ucsd_cursor_t, opaque, 0, 512);

SIZE(ucsd_interval_t, 48);
MEMBER(ucsd_interval_t, start, 0, 8);
MEMBER(ucsd_interval_t, end, 8, 8);
MEMBER(ucsd_interval_t, ra_place, 16, 4);
MEMBER(ucsd_interval_t, ra_register, 20, 4);
MEMBER(ucsd_interval_t, ra_offset, 24, 4);
MEMBER(ucsd_interval_t, pointer_offset, 28, 4);
MEMBER(ucsd_interval_t, bp_place, 32, 4);
MEMBER(ucsd_interval_t, bp_register, 36, 4);
MEMBER(ucsd_interval_t, bp_offset, 40, 4);
MEMBER(ucsd_interval_t, has_tail_calls, 44, 4);

SIZE(ucs_status_t, 1);
VALUE(UCS_OK, 0);
VALUE(UCS_ERR_IO_ERROR, -3);
VALUE(UCS_ERR_NO_MEMORY, -4);
VALUE(UCS_ERR_INVALID_PARAM, -5);
VALUE(UCS_ERR_INVALID_ADDR, -7);
VALUE(UCS_ERR_BUFFER_TOO_SMALL, -11);
VALUE(UCS_ERR_NO_ELEM, -12);
VALUE(UCS_ERR_BUSY, -15);
VALUE(UCS_ERR_ALREADY_EXISTS, -18);
VALUE(UCS_ERR_TIMED_OUT, -20);
VALUE(UCS_ERR_UNSUPPORTED, -22);
VALUE(UCS_ERR_REJECTED, -23);

SIZE(ucsd_x86_64_register_t, 4);
VALUE(UCSD_X86_64_RAX, 0);
VALUE(UCSD_X86_64_RDX, 1);
VALUE(UCSD_X86_64_RCX, 2);
VALUE(UCSD_X86_64_RBX, 3);
VALUE(UCSD_X86_64_RSI, 4);
VALUE(UCSD_X86_64_RDI, 5);
VALUE(UCSD_X86_64_RBP, 6);
VALUE(UCSD_X86_64_RSP, 7);
VALUE(UCSD_X86_64_R8, 8);
VALUE(UCSD_X86_64_R9, 9);
VALUE(UCSD_X86_64_R10, 10);
VALUE(UCSD_X86_64_R11, 11);
VALUE(UCSD_X86_64_R12, 12);
VALUE(UCSD_X86_64_R13, 13);
VALUE(UCSD_X86_64_R14, 14);
VALUE(UCSD_X86_64_R15, 15);
VALUE(UCSD_X86_64_RIP, 16);
VALUE(UCSD_X86_64_XMM0, 17);
VALUE(UCSD_X86_64_ST0, 33);

VALUE(UCSD_FUNCTION_SYMBOL, 1);
VALUE(UCSD_FUNCTION_CFI, 2);
VALUE(UCSD_FUNCTION_PLT, 4);
VALUE(UCSD_FUNCTION_DISCOVERED, 8);

SIZE(ucsd_step_t, 4);
VALUE(UCSD_STEP_ERROR, -2);
VALUE(UCSD_STEP_DOUBTFUL_END, -1);
VALUE(UCSD_STEP_END, 0);
VALUE(UCSD_STEP_OK, 1);
VALUE(UCSD_STEP_SCANNED, 2);

SIZE(ucsd_method_t, 4);
VALUE(UCSD_METHOD_CONTEXT, 0);
VALUE(UCSD_METHOD_CFI, 1);
VALUE(UCSD_METHOD_ANALYSIS, 2);
VALUE(UCSD_METHOD_FRAME_POINTER, 3);
VALUE(UCSD_METHOD_SCAN, 4);

SIZE(ucsd_ra_place_t, 4);
VALUE(UCSD_RA_UNKNOWN, 0);
VALUE(UCSD_RA_SP_RELATIVE, 1);
VALUE(UCSD_RA_STANDARD_FRAME, 2);
VALUE(UCSD_RA_BP_RELATIVE, 3);
VALUE(UCSD_RA_IN_REGISTER, 4);
VALUE(UCSD_RA_REG_RELATIVE, 5);
VALUE(UCSD_RA_INDIRECT, 6);

SIZE(ucsd_bp_place_t, 4);
VALUE(UCSD_BP_UNCHANGED, 0);
VALUE(UCSD_BP_SAVED, 1);
VALUE(UCSD_BP_LOST, 2);
VALUE(UCSD_BP_IN_REGISTER, 3);
VALUE(UCSD_ALL_THREADS, 0);

DECLARED(ucs_debug_init, void(void));
DECLARED(ucs_debug_cleanup, void(int));
DECLARED(ucs_debug_disable_signal, void(int));
DECLARED(ucs_debug_disable_signals, void(void));
DECLARED(ucs_debug_is_error_signal, int(int));
DECLARED(ucs_debug_is_handle_errors, int(void));
DECLARED(ucs_debug_lookup_address, ucs_status_t(void *, ucs_debug_address_info_t *));
DECLARED(ucs_debug_get_symbol_name, const char *(void *));
DECLARED(ucs_debug_backtrace_create, ucs_status_t(backtrace_h *, int));
DECLARED(ucs_debug_backtrace_next, int(backtrace_h, backtrace_line_h *));
DECLARED(ucs_debug_backtrace_destroy, void(backtrace_h));
DECLARED(ucs_debug_print_backtrace_line, void(char *, size_t, int, backtrace_line_h));
DECLARED(ucs_debug_print_backtrace, void(FILE *, int));
DECLARED(ucs_handle_error, void(const char *));
DECLARED(ucsd_space_self, ucsd_space_t *(void));
DECLARED(ucsd_space_read, ucs_status_t(ucsd_space_t *, uint64_t, void *, size_t));
DECLARED(ucsd_module_find, ucs_status_t(ucsd_space_t *, uint64_t, ucsd_module_info_t *));
DECLARED(ucsd_module_get, ucs_status_t(ucsd_space_t *, uint32_t, ucsd_module_info_t *));
DECLARED(ucsd_module_open, ucs_status_t(ucsd_space_t *, uint32_t, int *));
DECLARED(ucsd_module_register,
         ucs_status_t(ucsd_space_t *, const char *, uint64_t, uint64_t, uint32_t *));
DECLARED(ucsd_module_unregister, ucs_status_t(ucsd_space_t *, uint32_t));
DECLARED(ucsd_function_find, ucs_status_t(ucsd_space_t *, uint64_t, ucsd_function_info_t *));
DECLARED(ucsd_function_find_normalized,
         ucs_status_t(ucsd_space_t *, ucsd_normalized_ip_t, ucsd_function_info_t *));
DECLARED(ucsd_function_name, ucs_status_t(ucsd_space_t *, uint64_t, char *, size_t, uint64_t *));
DECLARED(ucsd_method_name, const char *(ucsd_method_t));
DECLARED(ucsd_cursor_init_context, void(ucsd_cursor_t *, const void *));
DECLARED(ucsd_cursor_init_here, void(ucsd_cursor_t *));
DECLARED(ucsd_cursor_step, ucsd_step_t(ucsd_cursor_t *));
DECLARED(ucsd_cursor_ip, uint64_t(const ucsd_cursor_t *));
DECLARED(ucsd_cursor_normalized_ip, ucsd_normalized_ip_t(const ucsd_cursor_t *));
DECLARED(ucsd_cursor_is_return_address, int(const ucsd_cursor_t *));
DECLARED(ucsd_cursor_method, ucsd_method_t(const ucsd_cursor_t *));
DECLARED(ucsd_cursor_return_address_location, uint64_t(const ucsd_cursor_t *));
DECLARED(ucsd_cursor_register, ucs_status_t(const ucsd_cursor_t *, unsigned, uint64_t *));
DECLARED(ucsd_intervals_get,
         ucs_status_t(ucsd_space_t *, uint64_t, ucsd_interval_t *, size_t, size_t *));
DECLARED(ucsd_interval_format, void(const ucsd_interval_t *, char *, size_t));
DECLARED(ucsd_remote_attach, ucs_status_t(pid_t, pid_t, ucsd_remote_t **));
DECLARED(ucsd_remote_resume, void(ucsd_remote_t *));
DECLARED(ucsd_remote_destroy, void(ucsd_remote_t *));
DECLARED(ucsd_remote_space, ucsd_space_t *(ucsd_remote_t *));
DECLARED(ucsd_remote_thread_count, size_t(const ucsd_remote_t *));
DECLARED(ucsd_remote_thread, ucsd_thread_t *(ucsd_remote_t *, size_t));
DECLARED(ucsd_thread_id, pid_t(const ucsd_thread_t *));
DECLARED(ucsd_thread_register, ucs_status_t(const ucsd_thread_t *, unsigned, uint64_t *));
DECLARED(ucsd_thread_fp_register, ucs_status_t(const ucsd_thread_t *, unsigned, uint8_t *));
DECLARED(ucsd_cursor_init_thread, ucs_status_t(ucsd_cursor_t *, const ucsd_thread_t *));
DECLARED(ucsd_unw_accessors, struct unw_accessors *(void));
