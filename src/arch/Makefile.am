libunwinder_la_SOURCES += \
	%D%/arch.h \
	%D%/x86_64/unwind/calls.c \
	%D%/x86_64/unwind/capture.S \
	%D%/x86_64/unwind/discover.c \
	%D%/x86_64/unwind/flow.c \
	%D%/x86_64/unwind/frame_state.c \
	%D%/x86_64/unwind/frame_state.h \
	%D%/x86_64/unwind/instruction.c \
	%D%/x86_64/unwind/instruction.h \
	%D%/x86_64/unwind/intervals.c \
	%D%/x86_64/unwind/jump_table.c \
	%D%/x86_64/unwind/jump_table.h \
	%D%/x86_64/unwind/lookahead.c \
	%D%/x86_64/unwind/lookahead.h \
	%D%/x86_64/unwind/registers.c \
	%D%/x86_64/unwind/registers.h \
	%D%/x86_64/unwind/stubs.c \
	%D%/x86_64/unwind/syscalls.c \
	%D%/x86_64/unwind/zydis.c \
	%D%/x86_64/unwind/zydis.h

libucs_debug_la_SOURCES += \
	%D%/x86_64/preload/dlopen_stub.S \
	%D%/x86_64/preload/mpi_stubs.S \
	%D%/x86_64/signal/call_on_stack.S \
	%D%/x86_64/signal/clear_flags.S

libtools_la_SOURCES += \
	%D%/instruction_set.h \
	%D%/x86_64/instruction_set.c
