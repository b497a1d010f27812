/* A user's library for ctypes, which crashes. */
int sum_cells(const int *cells)
{
    return cells[0] + cells[1]; /* @frame sum_cells */
}
