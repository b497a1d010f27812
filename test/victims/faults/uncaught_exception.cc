/* An uncaught exception thrown from templates: names must be demangled and
 * qualified.
 *
 * @build g++ -O0 -g $SRC -o case
 * @end SIGABRT
 * @frames at probe main
 * @name at grid::Field<double>::at\(int\) const
 * @name probe void grid::probe<double>.*
 */
#include <stdexcept>

namespace grid
{

template <typename T> struct Field {
    T cells[4];

    T at(int i) const
    {
        if (i >= 4) {
            throw std::out_of_range("no such cell"); /* @frame at */
        }
        return cells[i];
    }
};

template <typename T> void probe(const Field<T> &field)
{
    field.at(9); /* @frame probe */
}

} // namespace grid

int main()
{
    grid::Field<double> field{};
    grid::probe(field); /* @frame main */
    return 0;
}
