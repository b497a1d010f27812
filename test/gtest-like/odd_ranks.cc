// The rank that went another way, and what it did differently.
#include "support/cluster.h"
