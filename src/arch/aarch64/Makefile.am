libunwinder_la_SOURCES += \
	%D%/assembly.inc \
	%D%/instruction.h \
	%D%/unwind/analysis.c \
	%D%/unwind/calls.c \
	%D%/unwind/capture.S \
	%D%/unwind/cfi.c \
	%D%/unwind/registers.c \
	%D%/unwind/registers.h \
	%D%/unwind/syscalls.c

libremote_la_SOURCES += \
	%D%/remote/ended_call.c

libucs_debug_la_SOURCES += \
	%D%/preload/dlopen_stub.S \
	%D%/preload/mpi_stubs.S \
	%D%/signal/call_on_stack.S \
	%D%/signal/frame.c \
	%D%/signal/kernel_action.h

libtools_la_SOURCES += \
	%D%/instruction_set.c \
	src/arch/no_operands.c
