// A library for ctypes whose thread keeps taking Python's lock, even after the program has ended.
#include <cstdlib>
#include <thread>
#include <unistd.h>

extern "C" {
int PyGILState_Ensure();
void *PyEval_SaveThread();
void PyEval_RestoreThread(void *state);
}

namespace
{

bool has_started;

} // namespace

extern "C" void serve() noexcept
{
    PyGILState_Ensure();

    // The process must not end before this thread has come back for the lock.
    atexit([] { pause(); });
    __atomic_store_n(&has_started, true, __ATOMIC_RELEASE);
    for (;;) {
        void *state = PyEval_SaveThread();

        std::this_thread::yield();
        PyEval_RestoreThread(state);
    }
}

extern "C" void serve_in_new_thread()
{
    std::thread(serve).detach();
}

extern "C" void await_start()
{
    while (!__atomic_load_n(&has_started, __ATOMIC_ACQUIRE)) {
        std::this_thread::yield();
    }
}
