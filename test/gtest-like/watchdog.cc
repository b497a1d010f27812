// --on-hang abort ends a job that is stuck, and no other.
#include "support/cluster.h"
