// Python jobs.
#include "support/cluster.h"
