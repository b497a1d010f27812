// A profiler's walks through stripped code that has neither unwind tables nor frame pointers.
#include "support/fixture.h"

namespace
{

using build_kind = std::tuple<const char *, int>;
class sampling : public fixture, public testing::WithParamInterface<build_kind>
{
};

TEST_P(sampling, walks_reach_main_and_match_the_true_stack)
{
    const auto [compiler, level] = GetParam();
    const int count = 100000;
    REQUIRE(compiler, "objcopy", "readelf");

    build("unwind/sampler.c",
          "-O2 -shared -fPIC -o libsampler.so -ldw" + client_of("ucs-debug-unwind"));
    build("unwind/workload.c",
          "-O" + std::to_string(level) +
              " -gdwarf-4 -fno-asynchronous-unwind-tables -fno-unwind-tables -fomit-frame-pointer"
              " -fstack-clash-protection -D_GNU_SOURCE -I" SOURCE_DIR "/src -I" SOURCE_DIR
              "/src/api " SOURCE_DIR "/src/base/*.c " SOURCE_DIR
              "/src/config/*.c ./libsampler.so -lm -Wl,-rpath-link," STAGE_DIR LIB_DIR,
          compiler);
    shell("objcopy --only-keep-debug case case.debug; objcopy --strip-all "
          "--add-gnu-debuglink=case.debug case");
    ASSERT_LE(std::stoi(shell("readelf --debug-dump=frames,no-follow-links case | grep -c FDE")), 4)
        << "only the start-up code and the PLT may have tables";

    // The true stack comes from libdw, whose walk stops in the loader's lazy binding.
    const outcome result = run({"./case", std::to_string(count)}, {"LD_BIND_NOW=1"});
    const strings figures = find_all(result.out, "[0-9]+");
    printf("%s -O%d: %s", compiler, level, result.out.c_str());
    RecordProperty("misses", result.err);
    ASSERT_EQ(3U, figures.size()) << result;
    EXPECT_EQ(count, std::stoi(figures[0]));
    EXPECT_EQ(count, std::stoi(figures[1])) << "samples that reached main: " << result;
    EXPECT_EQ(count, std::stoi(figures[2])) << "samples that matched: " << result;
}

INSTANTIATE_TEST_SUITE_P(, sampling,
                         testing::Combine(testing::Values("gcc", "clang"), testing::Range(0, 4)),
                         [](const auto &kind) {
                             return std::string(std::get<0>(kind.param)) + "_O" +
                                    std::to_string(std::get<1>(kind.param));
                         });

} // namespace
