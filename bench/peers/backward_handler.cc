// backward-cpp's crash handler, on libdw. To be preloaded.
#define BACKWARD_HAS_DW 1
#include <backward.hpp>

static const backward::SignalHandling handling;
