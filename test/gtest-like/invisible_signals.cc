// A program that handles signals behaves as it does without us.
#include "support/cluster.h"
