// Reading a process disturbs none of its system calls.
#include "support/cluster.h"
