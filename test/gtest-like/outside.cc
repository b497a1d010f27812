// A job that is ended from outside.
#include "support/cluster.h"
