// A fault that the program catches before it gives up.
#include "support/cluster.h"
