// A library and a command of different releases.
#include "support/cluster.h"
