#include "arch/instruction_set.h"

#include "arch/aarch64/instruction.h"
#include "base/text.h"

/* What compilers and tuned libraries emit beyond Armv8.0. The first row that matches counts. */
static const struct {
    ucsd_a64_pattern_t pattern;
    const char *extension;
    const char *flag;
} extensions[] = {
    {{0xff00f800, 0x44000000}, "SVE", "sve"}, /* sdot, udot */
    {{0xffa0f800, 0x44a00000}, "SVE", "sve"},
    {{0xff20fc00, 0x45009800}, "SVE I8MM", "svei8mm"}, /* smmla, ummla, usmmla */
    {{0xfe000000, 0x44000000}, "SVE2", "sve2"},        /* most of its integer instructions */
    {{0x1e000000, 0x04000000}, "SVE", "sve"},
    {{0x9e000000, 0x80000000}, "SME", "sme"},
    {{0xfffff8ff, 0xd503407f}, "SME", "sme"},      /* smstart, smstop */
    {{0x3ffffc00, 0x38bfc000}, "RCpc", "lrcpc"},   /* ldapr */
    {{0x3f200c00, 0x19000000}, "RCpc2", "ilrcpc"}, /* ldapur, stlur */
    {{0x3f200c00, 0x38200000}, "LSE", "atomics"},  /* ldadd, swp and others */
    {{0x3fa07c00, 0x08a07c00}, "LSE", "atomics"},  /* cas */
    {{0xbfa07c00, 0x08207c00}, "LSE", "atomics"},  /* casp */
    {{0xfffffbff, 0xd65f0bff}, "PAuth", "paca"},   /* retaa, retab */
    {{0xffffc000, 0xdac10000}, "PAuth", "paca"},   /* pacia, autia and others */
    {{0x7fe0e000, 0x1ac04000}, "CRC32", "crc32"},
    {{0x3b200c00, 0x19000400}, "MOPS", "mops"},       /* cpyp, setp and others */
    {{0x9fe0fc00, 0x0e809400}, "DotProd", "asimddp"}, /* sdot, udot */
    {{0x9fc0f400, 0x0f80e000}, "DotProd", "asimddp"},
    {{0xdfe0f400, 0x4e80a400}, "I8MM", "i8mm"},    /* smmla, ummla, usmmla */
    {{0xbf60fc00, 0x2e40fc00}, "BF16", "bf16"},    /* bfdot, bfmlal */
    {{0xffe0fc00, 0x6e40ec00}, "BF16", "bf16"},    /* bfmmla */
    {{0xbf20e400, 0x2e00c400}, "FCMA", "fcma"},    /* fcmla */
    {{0xbf20ec00, 0x2e00e400}, "FCMA", "fcma"},    /* fcadd */
    {{0xbf20f400, 0x2e008400}, "RDM", "asimdrdm"}, /* sqrdmlah, sqrdmlsh */
    {{0x9f60c400, 0x0e400400}, "FP16", "asimdhp"}, /* vectors of halves */
    {{0xffe00c00, 0x1ee00800}, "FP16", "fphp"},    /* fadd, fmul and others on one half */
    {{0xffc00000, 0x1fc00000}, "FP16", "fphp"},    /* fmadd */
    {{0xffffcc00, 0x4e284800}, "AES", "aes"},
};

bool ucsd_arch_extension_at(ucsd_space_t *space, uint64_t address, ucsd_extension_use_t *use)
{
    uint32_t instruction = ucsd_a64_fetch(space, address);

    for (size_t i = 0; i < UCSD_COUNT(extensions); i++) {
        if (ucsd_a64_matches(instruction, extensions[i].pattern)) {
            *use = (ucsd_extension_use_t){.extension = extensions[i].extension,
                                          .flag = extensions[i].flag};
            ucsd_format(use->instruction, sizeof(use->instruction), "0x%08x", instruction);
            return true;
        }
    }
    return false;
}
