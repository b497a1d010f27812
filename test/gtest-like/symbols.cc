// Function, file and line, from each library and each way of storing debug information.
#include "support/fixture.h"

namespace
{

constexpr const char *chain = "faults/inlined_chain.c";

struct variant {
    const char *name;
    const char *compiler;
    const char *flags;
    const char *afterwards;
    const char *only; // the symbolizers that can read it, if not all; see docs/reports.md
};

constexpr variant variants[] = {
    {"gcc_dwarf4", "gcc", "-gdwarf-4", ":", nullptr},
    {"gcc_dwarf5", "gcc", "-gdwarf-5", ":", nullptr},
    {"clang_dwarf4", "clang", "-gdwarf-4", ":", nullptr},
    {"clang_dwarf5", "clang", "-gdwarf-5", ":", "auto dw"},
    {"not_pie", "gcc", "-no-pie", ":", nullptr},
    {"lto", "gcc", "-flto", ":", "auto dw"},
    {"zlib", "gcc", "-gz=zlib", ":", nullptr},
    {"zlib_gnu", "gcc", "", "objcopy --compress-debug-sections=zlib-gnu case", "auto dw"},
    {"zstd", "gcc", "", "objcopy --compress-debug-sections=zstd case", "auto bfd"},
    {"gcc_split4", "gcc", "-gdwarf-4 -gsplit-dwarf", ":", "auto dw"},
    {"gcc_split5", "gcc", "-gdwarf-5 -gsplit-dwarf", ":", "auto dw"},
    {"clang_split5", "clang", "-gdwarf-5 -gsplit-dwarf", ":", "auto dw"},
    {"dwz", "gcc", "", "cp case twin; dwz -m $PWD/common.debug case twin", nullptr},
    {"debuglink", "gcc", "-Wl,--build-id=none",
     "mkdir .debug; objcopy --only-keep-debug case .debug/x; objcopy -S "
     "--add-gnu-debuglink=.debug/x case",
     nullptr},
    {"build_id", "gcc", "-Wl,--build-id=0xabcdef0123456789",
     "mkdir -p debug/.build-id/ab; objcopy --only-keep-debug case "
     "debug/.build-id/ab/cdef0123456789.debug; strip case",
     nullptr},
};

std::ostream &operator<<(std::ostream &stream, const variant &kind)
{
    return stream << kind.name;
}

class debug_information : public fixture, public testing::WithParamInterface<variant>
{
};

TEST_P(debug_information, gives_every_inlined_frame_its_line)
{
    const variant &kind = GetParam();
    REQUIRE(kind.compiler, "objcopy", "dwz");
    build(chain, std::string("-O2 -Dnoipa=noinline ") + kind.flags, kind.compiler);
    shell(kind.afterwards);

    for (const auto &symbolizer :
         find_all(kind.only != nullptr ? kind.only : "auto dw bfd", "[a-z]+")) {
        const outcome result = run(
            {"./case"}, {preload, "UCS_SYMBOLIZER=" + symbolizer, "UCS_DEBUG_DIRS=/none:debug"});

        EXPECT_THAT(frames_in(result.err),
                    ElementsAre(marked(chain, "load_cell"), marked(chain, "add_cell"),
                                marked(chain, "sum_row"), marked(chain, "reduce_grid"),
                                marked(chain, "main")))
            << symbolizer << result;
        EXPECT_EQ(3U, find_all(result.err, "\\(inlined\\)").size());
    }
}

INSTANTIATE_TEST_SUITE_P(, debug_information, testing::ValuesIn(variants),
                         testing::PrintToStringParamName());

class symbolizer : public fixture, public testing::WithParamInterface<const char *>
{
protected:
    static std::string setting()
    {
        return std::string("UCS_SYMBOLIZER=") + GetParam();
    }

    std::string address_of(const std::string &symbol, const std::string &file = "case") const
    {
        return find_all(shell("nm " + file), "^([0-9a-f]+) . " + symbol + "$").at(0);
    }

    outcome lookup(const strings &arguments) const
    {
        return run(strings{command, "lookup", "--symbolizer", GetParam()} + arguments);
    }
};

TEST_P(symbolizer, demangles_cxx_and_fortran)
{
    REQUIRE("g++", "gfortran");
    build("faults/uncaught_exception.cc", "", "g++");
    EXPECT_THAT(frames_in(run({"./case"}, {preload, setting()}).err),
                Contains(marked("faults/uncaught_exception.cc", "at",
                                "grid::Field<double>::at(int) const")));

    build("faults/fortran_module.f90", "", "gfortran");
    EXPECT_THAT(frames_in(run({"./case"}, {preload, setting()}).err),
                Contains(marked("faults/fortran_module.f90", "relax", "stencil::relax")));

    build("faults/fortran_own_printer.f90", "", "gfortran");
    EXPECT_THAT(frames_in(run({"./case"}, {preload, setting()}).err),
                Contains(marked("faults/fortran_own_printer.f90", "solve")));
}

TEST_P(symbolizer, reads_a_deleted_executable)
{
    EXPECT_THAT(frames_in(crash("faults/executable_deleted.c", {setting()}).err),
                Contains(marked("faults/executable_deleted.c", "write_result")));
}

TEST_P(symbolizer, never_names_the_nearest_export)
{
    write("a.c", "int exported(void) { return 1; }\nstatic int hidden(void) { return 2; }\nvoid "
                 "*keep = hidden;\n");
    shell("gcc -shared -fPIC a.c -o case; strip case -o stripped");

    EXPECT_THAT(lookup({"-e", "stripped", address_of("exported"), address_of("hidden")}).out,
                Has("^0x[0-9a-f]+ exported  \\?\\?:0\n0x[0-9a-f]+ \\?\\?  \\?\\?:0$"));
}

TEST_P(symbolizer, ignores_the_debug_file_of_another_build)
{
    for (const std::string build_id : {"sha1", "none"}) {
        build("faults/null_write.c", "-Wl,--build-id=" + build_id);
        build("faults/null_call.c", "-o other -Wl,--build-id=" + build_id);
        const std::string address = address_of("fill_slot");
        shell("objcopy --only-keep-debug case x; objcopy -S --add-gnu-debuglink=x case");

        EXPECT_THAT(lookup({"-e", "case", address}).out, HasSubstr("fill_slot"));
        shell("objcopy --only-keep-debug other x");
        EXPECT_THAT(lookup({"-e", "case", address}).out, HasSubstr("??  ??:0"));
    }
}

TEST_P(symbolizer, takes_addresses_from_standard_input_as_people_paste_them)
{
    build("faults/null_write.c");
    const std::string address = address_of("fill_slot");
    process reader(in_directory({command, "lookup", "-e", "case"}, {setting()}));

    reader.send("\xef\xbb\xbf 0X" + address + "\r\n\n");
    reader.await("fill_slot"); // an answer does not wait for the end of the input
    reader.send("junk\n./case+0x" + address);
    const outcome result = reader.finish();

    EXPECT_EQ(2U, find_all(result.out, "fill_slot  /.*null_write.c:14$").size()) << result;
    EXPECT_THAT(result.err, HasSubstr("line 3: 'junk'"));
    EXPECT_EQ(1, result.exit_code);
}

TEST_P(symbolizer, refuses_what_is_no_binary_and_survives_a_damaged_one)
{
    build("faults/null_write.c");
    shell("echo text > text; head -c 9000 case > short");

    EXPECT_THAT(lookup({"-e", "missing", "10"}).err, HasSubstr("No such file"));
    EXPECT_THAT(lookup({"-e", "text", "10"}).err, HasSubstr("not an ELF"));
    EXPECT_EQ(1, lookup({"-e", ".", "10"}).exit_code);
    EXPECT_EQ(0, lookup({"-e", "short", address_of("main")}).signal);
}

INSTANTIATE_TEST_SUITE_P(, symbolizer, testing::Values("dw", "bfd"),
                         [](const auto &name) { return name.param; });

} // namespace
