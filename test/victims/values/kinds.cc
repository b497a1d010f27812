// C++'s containers, members and exceptions. The argument chooses the fault.
#include <stdexcept>
#include <string>
#include <vector>

struct bad_mesh : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct base {
    std::vector<double> m_spin{0.5, 1.5};
};

struct solver : base {
    __attribute__((noinline)) double at(const std::string &name, long site)
    {
        return m_spin[site] + static_cast<double>(name.size());
    }
};

int main(int, char **argv)
{
    const std::string mode = argv[1];
    solver local;

    if (mode == "throw") {
        throw bad_mesh("cell 7 is inverted");
    }
    return static_cast<int>(local.at(mode, 1L << 40));
}
