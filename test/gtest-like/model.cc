// The model and its rules, on made-up processes.
#include "support/cluster.h"
