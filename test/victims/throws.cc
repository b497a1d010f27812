// Each argument is one way for an exception to end the program, or to seem to.
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>

namespace tide
{
template <typename T> struct mesh_error {
    T cell;
};
} // namespace tide

static void refine()
{
    throw tide::mesh_error<int>{7}; // @frame refine
}

int main(int argc, char **argv)
{
    const std::string way = argv[1];

    try {
        throw std::out_of_range("handled long before");
    } catch (const std::exception &) {
        if (way == "nested") {
            refine();
        } else if (way == "abort") {
            std::abort();
        }
    }
    if (way == "pointer") {
        std::rethrow_exception(std::make_exception_ptr(std::length_error("kept")));
    }
    refine();
}
