#include "arch/instruction_set.h"

#include "arch/x86_64/unwind/zydis.h"
#include "base/text.h"
#include "unwind/space.h"

#include <dlfcn.h>

#if HAVE_ZYDIS
/* By the start of Zydis's name for a set; so of two that start alike, the longer is first. */
static const struct {
    const char *set;
    const char *extension;
    const char *flag;
} extensions[] = {
    {"AVX512BW", "AVX-512BW", "avx512bw"},
    {"AVX512CD", "AVX-512CD", "avx512cd"},
    {"AVX512DQ", "AVX-512DQ", "avx512dq"},
    {"AVX512ER", "AVX-512ER", "avx512er"},
    {"AVX512F", "AVX-512F", "avx512f"},
    {"AVX512PF", "AVX-512PF", "avx512pf"},
    {"AVX512_4FMAPS", "AVX-512 4FMAPS", "avx512_4fmaps"},
    {"AVX512_4VNNIW", "AVX-512 4VNNIW", "avx512_4vnniw"},
    {"AVX512_BF16", "AVX-512 BF16", "avx512_bf16"},
    {"AVX512_BITALG", "AVX-512 BITALG", "avx512_bitalg"},
    {"AVX512_FP16", "AVX-512 FP16", "avx512_fp16"},
    {"AVX512_IFMA", "AVX-512 IFMA", "avx512ifma"},
    {"AVX512_VBMI2", "AVX-512 VBMI2", "avx512_vbmi2"},
    {"AVX512_VBMI", "AVX-512 VBMI", "avx512vbmi"},
    {"AVX512_VNNI", "AVX-512 VNNI", "avx512_vnni"},
    {"AVX512_VP2", "AVX-512 VP2INTERSECT", "avx512_vp2intersect"},
    {"AVX512_VPOPCNT", "AVX-512 VPOPCNTDQ", "avx512_vpopcntdq"},
    {"AVX512", "AVX-512", "avx512f"},
    {"AVX2", "AVX2", "avx2"},
    {"AVXAES", "AES", "aes"},
    {"AVX_GFNI", "GFNI", "gfni"},
    {"AVX_VNNI", "AVX-VNNI", "avx_vnni"},
    {"AVX", "AVX", "avx"},
    {"AMX_BF16", "AMX-BF16", "amx_bf16"},
    {"AMX_INT8", "AMX-INT8", "amx_int8"},
    {"AMX_TILE", "AMX-TILE", "amx_tile"},
    {"FMA4", "FMA4", "fma4"},
    {"FMA", "FMA", "fma"},
    {"XOP", "XOP", "xop"},
    {"TBM", "TBM", "tbm"},
    {"LWP", "LWP", "lwp"},
    {"AMD3DNOW", "3DNow!", "3dnow"},
    {"SSE4A", "SSE4a", "sse4a"},
    {"SSE42", "SSE4.2", "sse4_2"},
    {"SSE4", "SSE4.1", "sse4_1"},
    {"SSSE3", "SSSE3", "ssse3"},
    {"F16C", "F16C", "f16c"},
    {"BMI1", "BMI1", "bmi1"},
    {"BMI2", "BMI2", "bmi2"},
    {"ADOX", "ADX", "adx"},
    {"POPCNT", "POPCNT", "popcnt"},
    {"MOVBE", "MOVBE", "movbe"},
    {"MOVDIR", "MOVDIR", "movdiri"},
    {"AES", "AES", "aes"},
    {"VAES", "VAES", "vaes"},
    {"GFNI", "GFNI", "gfni"},
    {"SHA", "SHA", "sha_ni"},
    {"PCLMUL", "PCLMULQDQ", "pclmulqdq"},
    {"VPCLMUL", "VPCLMULQDQ", "vpclmulqdq"},
    {"RDRAND", "RDRAND", "rdrand"},
    {"RDSEED", "RDSEED", "rdseed"},
    {"RDPID", "RDPID", "rdpid"},
    {"RDTSCP", "RDTSCP", "rdtscp"},
    {"RTM", "RTM", "rtm"},
    {"WAITPKG", "WAITPKG", "waitpkg"},
    {"SERIALIZE", "SERIALIZE", "serialize"},
    {"CLWB", "CLWB", "clwb"},
    {"CLFLUSHOPT", "CLFLUSHOPT", "clflushopt"},
    {"CLZERO", "CLZERO", "clzero"},
    {"MONITORX", "MONITORX", "mwaitx"},
};

bool ucsd_arch_extension_at(ucsd_space_t *space, uint64_t address, ucsd_extension_use_t *use)
{
    void *zydis = dlopen(UCSD_ZYDIS_SONAME, RTLD_NOW | RTLD_NOLOAD);
    __typeof__(ZydisISASetGetString) *name_set =
        zydis != NULL ? dlsym(zydis, "ZydisISASetGetString") : NULL;
    __typeof__(ZydisMnemonicGetString) *name_instruction =
        zydis != NULL ? dlsym(zydis, "ZydisMnemonicGetString") : NULL;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecodedInstruction instruction;
    const uint8_t *bytes;
    ucsd_window_t window;

    ucsd_window_init(&window, space);
    size_t size = ucsd_window_peek(&window, address, ZYDIS_MAX_INSTRUCTION_LENGTH, &bytes);
    if (name_set == NULL || name_instruction == NULL || ucsd_zydis.decode == NULL ||
        !ZYAN_SUCCESS(
            ucsd_zydis.decode(&ucsd_zydis.decoder, bytes, size, &instruction, operands))) {
        return false;
    }
    for (size_t i = 0; i < UCSD_COUNT(extensions); i++) {
        if (ucsd_starts_with(name_set(instruction.meta.isa_set), extensions[i].set)) {
            *use = (ucsd_extension_use_t){.extension = extensions[i].extension,
                                          .flag = extensions[i].flag};
            ucsd_format(use->instruction, sizeof(use->instruction), "%s",
                        name_instruction(instruction.mnemonic));
            return true;
        }
    }
    return false;
}
#else
bool ucsd_arch_extension_at(ucsd_space_t *space, uint64_t address, ucsd_extension_use_t *use)
{
    (void)space, (void)address, (void)use;
    return false;
}
#endif
