// Which lines of a program's output a verdict quotes. The texts are ours, in the layouts of the
// programs that are named.
#include "support/fixture.h"

#define _Static_assert static_assert // NOLINT: what C++ calls it
extern "C" {
#include "model/quote.h"
}

namespace
{

class quotes : public testing::Test
{
protected:
    ~quotes() override
    {
        ucsd_arena_release(&m_arena);
    }

    ucsd_quote_t quote(const std::string &output)
    {
        return ucsd_quote_error(output.c_str(), &m_arena);
    }

    static strings lines(const ucsd_quote_t &quoted)
    {
        const auto *first = reinterpret_cast<char *const *>(quoted.lines.items);

        return {first, first + quoted.lines.count};
    }

    // Nothing, unless it is taken for an error.
    strings error_in(const std::string &output)
    {
        const ucsd_quote_t quoted = quote(output);

        return quoted.is_error ? lines(quoted) : strings{};
    }

    ucsd_arena_t m_arena = {};
};

TEST_F(quotes, a_warning_a_quantity_and_a_denial_are_no_errors)
{
    for (const char *line : {"Warning: cannot pin the buffer\n",
                             "[W1231 09:33:38.9 socket.cpp:207] The hostname cannot be retrieved\n",
                             "train.py:3: UserWarning: failed to load the fast kernels\n",
                             "level 3, L2 error: 1.2e-3\n", "error norm = 0.5\n",
                             "no errors in the input\n", "The run was terminated at noon\n"}) {
        EXPECT_FALSE(quote(line).is_error) << line;
    }
    for (const char *line :
         {"W3 cannot be inverted\n", "Error: dt = 0.5 is negative\n", "error 5\n",
          "error: 1.5 GB are needed\n", "ERROR: no error handler\n", "the fields are NaN\n",
          "Got the TERM signal, so this is the last step\n"}) {
        EXPECT_TRUE(quote(line).is_error) << line;
    }
}

TEST_F(quotes, the_fields_around_a_message_are_left_out_as_in_abinit)
{
    EXPECT_EQ(strings{"ERROR nband is 0"},
              error_in("read 6 lines\n\n--- !ERROR\nsrc_file: bands.F90\nsrc_line: 12\n"
                       "mpi_rank: 0\nmessage: |\n    nband is 0\n...\n"));
}

TEST_F(quotes, a_picture_in_the_margin_is_left_out_and_the_sentence_joined_as_in_cp2k)
{
    EXPECT_EQ(strings{"[ABORT] The grid that you have chosen is coarser than the finest of the "
                      "functions in <SET>"},
              error_in(R"(
 ****************************************************************************
 *   ___                                                                    *
 * [ABORT]                                                                  *
 *  \___/   The grid that you have chosen is coarser than the finest of the *
 *    |                        functions in <SET>                           *
 *  O/|                                                                     *
 * / \                                                         grids.F:1509 *
 ****************************************************************************
)"));
}

TEST_F(quotes, large_letters_are_left_out_and_a_farewell_brings_its_reason_as_in_vasp)
{
    EXPECT_EQ((strings{"The two files list other species.", "I REFUSE ... BYE"}), error_in(R"(
|   EEEEEEE  RRRRRR   RRRRRR    ###   |
|   E        R     R  R     R    #    |
|                                     |
|   The two files list other species. |
|                                     |
|   ---->  I REFUSE ... BYE!!! <----  |
)"));
    EXPECT_EQ((strings{"the mesh is empty", "ABORTING"}),
              error_in("the mesh is empty\nABORTING\n"));
    EXPECT_EQ(strings{"Fatal: no mesh, exiting"}, error_in("step 1\nFatal: no mesh, exiting\n"));
}

TEST_F(quotes, rank_labels_are_left_out_as_in_openfoam)
{
    EXPECT_EQ((strings{"FOAM FATAL ERROR:", "no field p"}),
              error_in("[1] \n[1] --> FOAM FATAL ERROR: \n[1] no field p\n[1] \n"
                       "[1]     From function read()\n"));
}

TEST_F(quotes, of_nested_reasons_the_one_with_a_name_is_kept_as_in_gromacs_and_hdf5)
{
    EXPECT_THAT(error_in("Error in the input:\nInvalid options\n  In option -s\n"
                         "    File 'a.tpr' does not exist.\n    It could not be opened.\n"
                         "      (fopen() gave error code 2)\n\nSee https://example.org/errors\n"),
                testing::ElementsAre("Error in the input:", "Invalid options", "In option -s",
                                     "File 'a.tpr' does not exist."));
    EXPECT_THAT(
        error_in("HDF5-DIAG: Error in process 0:\n"
                 "  #000: H5F.c line 4 in H5Fopen(): open failed\n    major: File\n"
                 "  #001: H5FD.c line 9 in H5FD_open(): cannot open 'x.h5'\n"),
        testing::ElementsAre("HDF5-DIAG: Error in process 0: open failed", "cannot open 'x.h5'"));
}

TEST_F(quotes, a_banner_that_the_next_line_repeats_takes_no_room_as_in_wrf)
{
    EXPECT_EQ((strings{"FATAL CALLED FROM FILE: a.F", "eta has one level"}),
              error_in("---- FATAL CALLED ----\nFATAL CALLED FROM FILE: a.F\neta has one level\n"));
    EXPECT_EQ(strings{"error: no mesh"}, error_in("error: no mesh\nerror: no mesh\n"));
}

TEST_F(quotes, backtraces_are_left_out_as_those_of_intel_fortran_and_libmesh)
{
    EXPECT_EQ(strings{"forrtl: severe (24): the file has ended, unit 10"},
              error_in("forrtl: severe (24): the file has ended, unit 10\n"
                       "Image     PC                Routine   Line  Source\n"
                       "a.out     0000000000419A9B  MAIN__      12  a.f90\n"));
    EXPECT_EQ(strings{"ERROR u has no kernel"},
              error_in("*** ERROR ***\nu has no kernel\n\n0: app::raiseError(int)\n"));
}

TEST_F(quotes, a_late_reason_is_preferred_to_the_farewell_after_it_as_in_deal_ii)
{
    EXPECT_THAT(error_in("Exception in the solver\n\nAt cg.h:12\nThe condition was:\n    is_done\n"
                         "More:\n    It failed in step 9.\n-----\nAborting!\n"),
                testing::ElementsAre("Exception in the solver", "At cg.h:12",
                                     "The condition was: is_done", "More: It failed in step 9."));
}

TEST_F(quotes, a_complaint_above_a_table_of_times_is_found_as_in_quantum_espresso)
{
    std::string output = "the density did not converge in 2 steps\n";

    for (char routine = 'a'; routine <= 'z'; routine++) {
        output += std::string(1, routine) + "_step : 0.01s\n";
    }

    const ucsd_quote_t quoted = quote(output + "JOB DONE.\n");
    EXPECT_FALSE(quoted.is_error);
    EXPECT_THAT(lines(quoted), testing::ElementsAre("the density did not converge in 2 steps",
                                                    "z_step : 0.01s", "JOB DONE."));
}

TEST_F(quotes, a_long_line_of_progress_is_not_joined_to_the_error_after_it)
{
    EXPECT_EQ(strings{"cannot bracket the root"},
              error_in("the solver has now been set up for all of the blocks of the mesh\n"
                       "cannot bracket the root\n"));
}

TEST_F(quotes, only_a_label_leaves_little_doubt)
{
    for (const char *line : {"[ABORT] x", "Error in routine f", "solver: fatal: x", "MY ERROR 3"}) {
        const ucsd_quote_t quoted = quote(line);

        EXPECT_TRUE(ucsd_quote_is_labelled(&quoted)) << line;
    }
    for (const char *line : {"# step  time  error", "3 steps failed", "all is well", ""}) {
        const ucsd_quote_t quoted = quote(line);

        EXPECT_FALSE(ucsd_quote_is_labelled(&quoted)) << line;
    }
}

} // namespace
