// No correct MPI program is called a deadlock, however slow.
#include "support/cluster.h"
