// A library and a command of different releases.
#include "support/fixture.h"

namespace
{

class releases : public fixture
{
protected:
    // Crash under a copy of the installation whose command gets each request through @a filter.
    outcome crash_with_filter(const std::string &filter) const
    {
        shell("rm -rf copy; cp -a " STAGE_DIR " copy");
        write("copy" BIN_DIR "/ucs-debug",
              "#!/bin/bash\nexec " + std::string(command) + " \"$@\" 3< <(exec <&3; " + filter +
                  ")\n",
              true);
        build("faults/null_write.c");
        return run({"./case"}, {"LD_PRELOAD=" + path("copy" LIB_DIR "/libucs-debug.so")});
    }
};

TEST_F(releases, the_same_release_gives_lines)
{
    EXPECT_THAT(frames_in(crash_with_filter("cat").err),
                Contains(marked("faults/null_write.c", "main")));
}

TEST_F(releases, another_release_is_named_and_gives_raw_frames)
{
    // Another version; another size; and the first release, which sent its size and no version.
    for (const char *filter :
         {R"(printf 'UCSD\377\0\0\0'; tail -c +9)",
          R"(head -c 8; printf '\1\0\0\0\0\0\0\0'; tail -c +9)", R"(tail -c +9)"}) {
        const outcome result = crash_with_filter(filter);

        SCOPED_TRACE(testing::Message() << filter << result);
        EXPECT_EQ(SIGSEGV, result.signal);
        EXPECT_THAT(result.err, AllOf(HasSubstr("Caught signal 11"),
                                      HasSubstr("is of another version than this library"),
                                      Has("Install the same release as .*/copy/.*/ucs-debug$"),
                                      Has("#0 .*/case\\+0x[0-9a-f]+ build-id")));
    }
}

} // namespace
