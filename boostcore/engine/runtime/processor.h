/* Which SIMD level this processor and operating system run: 0 portable, 1 AVX2, 2 AVX-512. */
#pragma once

#if defined(__x86_64__) && defined(__GNUC__)

static int detect_level(void) {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return 0;
    return 1 + (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"));
}

#elif defined(_M_X64)
#include <intrin.h>

static int detect_level(void) {
    const unsigned avx2_bmi2 = 1u << 5 | 1u << 8;
    const unsigned avx512_f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
    const unsigned ymm_state = 0x06, zmm_state = 0xe6, has_xgetbv = 1u << 27;
    int registers[4];
    __cpuid(registers, 1);
    if (!(registers[2] & has_xgetbv)) return 0;
    const unsigned saved = (unsigned)_xgetbv(0);
    __cpuidex(registers, 7, 0);
    const unsigned features = (unsigned)registers[1];
    if ((saved & ymm_state) != ymm_state || (features & avx2_bmi2) != avx2_bmi2) return 0;
    return 1 + ((saved & zmm_state) == zmm_state &&
                (features & avx512_f_dq_bw_vl) == avx512_f_dq_bw_vl);
}

#else

static int detect_level(void) { return 0; }

#endif
