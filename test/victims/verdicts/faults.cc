// Faults of C++ programs. The argument chooses one.
#include <cstring>
#include <memory>
#include <string>
#include <vector>

struct mesh {
    int level, cells;
    __attribute__((noipa)) int size() const
    {
        return cells;
    }
};

struct solver {
    std::unique_ptr<mesh> fine;
    std::vector<double> residuals;

    __attribute__((noipa)) int cells() const
    {
        return fine->cells;
    }
    __attribute__((noipa)) double last() const
    {
        return residuals.back();
    }
};

int main(int, char **argv)
{
    solver empty;

    if (strcmp(argv[1], "unique") == 0) {
        return empty.cells();
    }
    if (strcmp(argv[1], "this") == 0) {
        return empty.fine->size();
    }
    if (strcmp(argv[1], "back") == 0) {
        return (int)empty.last();
    }
    if (strcmp(argv[1], "text") == 0) {
        throw "no such solver";
    }
    throw std::string("no such mesh");
}
