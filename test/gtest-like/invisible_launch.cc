// A launcher starts the same job as it does without us.
#include "support/cluster.h"
