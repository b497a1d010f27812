// `run` passes signals, output and the status on as if it were not there.
#include "support/cluster.h"
