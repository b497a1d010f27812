// What one processor has and another lacks, and the files of one on the other.
#include "support/fixture.h"

extern "C" {
#include "arch/instruction_set.h"
}

#include <elf.h>
#include <sys/auxv.h>

namespace
{

using architectures = fixture;

strings registers_in(const std::string &json)
{
    const size_t start = json.find("\"registers\"");

    return find_all(json.substr(start, json.find('}', start) - start),
                    "\"[a-z0-9]+\": *\"0x.[^\"]*");
}

TEST_F(architectures, a_record_of_either_is_shown_and_saved_again_with_its_registers)
{
    for (const auto &[sample, counter] :
         {std::pair{"record-1.json", "rip"}, {"record-1-aarch64.json", "pc"}}) {
        const std::string original = std::string(SOURCE_DIR "/test/samples/") + sample;
        const outcome saved = run({command, "report", "--format", "json", original});

        EXPECT_THAT(registers_in(saved.out),
                    AllOf(Not(IsEmpty()), testing::Eq(registers_in(read_file(original)))));
        write("again.json", saved.out);
        EXPECT_THAT(run({command, "report", "--report-detail", "full", "again.json"}).out,
                    AllOf(Has("crashed in store_halo .*: write through a null pointer"),
                          Has(std::string(" ") + counter + " 0x0000[0-9a-f]{12}")));
    }
}

TEST_F(architectures, a_core_of_the_other_is_refused_by_name)
{
#ifdef __aarch64__
    const auto [machine, name] = std::pair{EM_X86_64, "(x86-64)"};
#else
    const auto [machine, name] = std::pair{EM_AARCH64, "(aarch64)"};
#endif
    Elf64_Ehdr header{};

    memcpy(header.e_ident, ELFMAG "\2\1\1", SELFMAG + 3);
    header.e_type = ET_CORE;
    header.e_machine = machine;
    header.e_version = EV_CURRENT;
    write("core", std::string(reinterpret_cast<char *>(&header), sizeof(header)));
    const outcome result = run({command, "stacks", "--core", "core"});

    EXPECT_EQ(1, result.exit_code);
    EXPECT_THAT(result.err, AllOf(HasSubstr("core of another architecture"), HasSubstr(name)));
}

#ifdef __aarch64__

using aarch64 = fixture;

TEST_F(aarch64, a_walk_from_any_instruction_agrees_with_glibc)
{
    for (const std::string flags : {"-O0", "-O2 -fomit-frame-pointer -fstack-clash-protection"}) {
        build("unwind/interrupted.c", flags + " -I" STAGE_DIR
                                              "/usr/local/include -L" STAGE_DIR LIB_DIR
                                              " -lucs-debug-unwind -Wl,-rpath," STAGE_DIR LIB_DIR);
        EXPECT_THAT(shell("./case"), HasSubstr("compared"));
    }
}

TEST_F(aarch64, values_in_vector_registers_and_of_its_own_types_are_shown)
{
    for (const char *flags : {"-O0", "-O2"}) {
        build("aarch64/scalars.c", flags);
        EXPECT_THAT(run({"./case"}, {preload}).err,
                    AllOf(HasSubstr("precise = 1.000000000000000000000000000001"),
                          HasSubstr("flux = 0.25"), HasSubstr("ratio = 1.5"),
                          HasSubstr("letter = 200")));
    }
}

TEST_F(aarch64, a_wild_pointer_is_named_though_the_kernel_drops_its_top_byte)
{
    build("aarch64/scalars.c");
    EXPECT_THAT(run({"./case", "tagged"}, {preload}).err,
                AllOf(HasSubstr("at address 0x4141414140"),
                      HasSubstr("`tagged` points to 0x4100004141414140")));
}

TEST_F(aarch64, the_callers_of_a_function_that_is_being_bound_appear_once_and_are_no_guess)
{
    const std::string victim = "aarch64/lazy.c";

    build(victim, "-DLIBRARY -shared -fPIC -o liblazy.so");
    build(victim, "-Wl,-z,lazy ./liblazy.so");
    const std::string report = run({"./case"}, {preload}).err;

    EXPECT_THAT(frames_in(report), AllOf(Contains(marked(victim, "choose")),
                                         Contains(marked(victim, "solve")).Times(1),
                                         Contains(marked(victim, "main")).Times(1)))
        << report;
    EXPECT_THAT(report, Not(HasSubstr("guessed")));
}

TEST_F(aarch64, a_frame_with_sve_vectors_is_unwound_or_the_lack_of_sve_is_named)
{
    const std::string victim = "aarch64/vectors.c";

    build(victim, "-O2 -march=armv8.2-a+sve");
    const std::string report = run({"./case"}, {preload}).err;

    if ((getauxval(AT_HWCAP) & HWCAP_SVE) == 0) {
        EXPECT_THAT(report, HasSubstr("needs SVE, which this CPU lacks"));
        return;
    }
    EXPECT_THAT(frames_in(report), IsSupersetOf({marked(victim, "store"), marked(victim, "smooth"),
                                                 marked(victim, "main")}));
    EXPECT_THAT(report, Not(HasSubstr("guessed")));
}

TEST_F(aarch64, each_instruction_is_put_in_its_extension)
{
    const std::vector<std::pair<std::string, strings>> extensions = {
        {"",
         {"add x0, x1, x2", "ldxr x0, [x1]", "ldar x0, [x1]", "stxp w0, x1, x2, [x3]",
          "ldr x0, [x1, x2]", "fmla v0.2d, v1.2d, v2.2d", "fcvt s0, h0", "udiv x0, x1, x2",
          "mla v0.4s, v1.4s, v2.4s", "add v0.8h, v1.8h, v2.8h", "dup v0.4s, w0", "udf 0", "ret"}},
        {"sve",
         {"ptrue p0.d", "ld1d z0.d, p0/z, [x0]", "fmla z0.d, p0/m, z1.d, z2.d", "cntd x0",
          "sdot z0.s, z1.b, z2.b", "udot z0.s, z1.b, z2.b[1]"}},
        {"sve2", {"smlalb z0.s, z1.h, z2.h", "match p0.b, p1/z, z0.b, z1.b"}},
        {"svei8mm", {"smmla z0.s, z1.b, z2.b"}},
        {"sme", {"smstart", "fmopa za0.s, p0/m, p1/m, z0.s, z1.s"}},
        {"atomics",
         {"ldaddal x0, x1, [x2]", "swp w0, w1, [x2]", "casal x0, x1, [x2]",
          "casp x0, x1, x2, x3, [x4]"}},
        {"lrcpc", {"ldapr x0, [x1]"}},
        {"ilrcpc", {"ldapur x0, [x1, 8]"}},
        {"paca", {"retaa", "pacia x0, x1"}},
        {"crc32", {"crc32cx w0, w1, x2"}},
        {"mops", {"cpyfp [x0]!, [x1]!, x2!", "setp [x0]!, x1!, x2"}},
        {"asimddp", {"sdot v0.4s, v1.16b, v2.16b", "udot v0.4s, v1.16b, v2.4b[1]"}},
        {"i8mm", {"ummla v0.4s, v1.16b, v2.16b"}},
        {"bf16", {"bfdot v0.4s, v1.8h, v2.8h", "bfmmla v0.4s, v1.8h, v2.8h"}},
        {"fcma", {"fcmla v0.2d, v1.2d, v2.2d, 90", "fcadd v0.2d, v1.2d, v2.2d, 90"}},
        {"asimdrdm", {"sqrdmlah v0.4s, v1.4s, v2.4s"}},
        {"asimdhp", {"fadd v0.8h, v1.8h, v2.8h"}},
        {"fphp", {"fmul h0, h1, h2", "fmadd h0, h1, h2, h3"}},
        {"aes", {"aese v0.16b, v1.16b"}}};
    std::string source = ".arch armv8.8-a+sve2+sme+fp16+crypto\n";

    for (const auto &[flag, instructions] : extensions) {
        for (const auto &instruction : instructions) {
            source += instruction + "\n";
        }
    }
    write("a.s", source);
    shell("gcc -c a.s; objcopy -O binary -j .text a.o a.bin");

    const std::string code = read_file(path("a.bin"));
    auto address = reinterpret_cast<uint64_t>(code.data());
    for (const auto &[flag, instructions] : extensions) {
        for (const auto &instruction : instructions) {
            ucsd_extension_use_t use{};

            EXPECT_EQ(flag,
                      ucsd_arch_extension_at(ucsd_space_self(), address, &use) ? use.flag : "")
                << instruction;
            address += sizeof(uint32_t);
        }
    }
}

#endif

} // namespace
