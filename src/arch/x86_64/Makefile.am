libunwinder_la_SOURCES += \
	%D%/unwind/calls.c \
	%D%/unwind/capture.S \
	%D%/unwind/discover.c \
	%D%/unwind/flow.c \
	%D%/unwind/frame_state.c \
	%D%/unwind/frame_state.h \
	%D%/unwind/instruction.c \
	%D%/unwind/instruction.h \
	%D%/unwind/intervals.c \
	%D%/unwind/jump_table.c \
	%D%/unwind/jump_table.h \
	%D%/unwind/lookahead.c \
	%D%/unwind/lookahead.h \
	%D%/unwind/registers.c \
	%D%/unwind/registers.h \
	%D%/unwind/stubs.c \
	%D%/unwind/syscalls.c \
	%D%/unwind/zydis.c \
	%D%/unwind/zydis.h

libucs_debug_la_SOURCES += \
	%D%/preload/dlopen_stub.S \
	%D%/preload/mpi_stubs.S \
	%D%/signal/call_on_stack.S \
	%D%/signal/clear_flags.S \
	%D%/signal/frame.c \
	%D%/signal/kernel_action.h \
	%D%/signal/restorer.c

libtools_la_SOURCES += \
	%D%/instruction_set.c \
	%D%/operands.c
