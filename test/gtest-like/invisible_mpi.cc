// An MPI program behaves as it does without us.
#include "support/cluster.h"
