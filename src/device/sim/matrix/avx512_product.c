// wide_product.h for AVX-512.
#include "device/sim/machine.h"
#include "device/sim/matrix/matrix.h"

#ifdef __x86_64__

#include <immintrin.h>

#define WIDTH 16
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq")))
#define INLINE TARGET static inline __attribute__((always_inline))
#define X(name) _mm512_##name
#define FOLD(combine, v)                                                                           \
    combine(combine(_mm512_castsi512_si128(v), _mm512_extracti32x4_epi32(v, 1)),                   \
            combine(_mm512_extracti32x4_epi32(v, 2), _mm512_extracti32x4_epi32(v, 3)))

typedef __m512i Vector;

INLINE __m512 floats_at(const void *halves) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(halves));
}

INLINE __m512 floats_of(Vector words, bool upper) {
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(upper ? _mm512_srli_epi32(words, 16) : words));
}

INLINE __m512 cut(Vector integers) {
    return _mm512_cvt_roundepi32_ps(integers, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

#include "device/sim/matrix/wide_product.h"

Handler matrix_avx512_product(void) {
    return __builtin_cpu_supports("avx512bw") ? run_wide_product : matrix_avx2_product();
}

#else

Handler matrix_avx512_product(void) {
    return NULL;
}

#endif
