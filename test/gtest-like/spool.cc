// The whole report, however the job was started and wherever its output goes.
#include "support/cluster.h"
