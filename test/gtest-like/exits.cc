// A rank that ends by itself, and what it knew.
#include "support/cluster.h"
