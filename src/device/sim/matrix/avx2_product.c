// wide_product.h for AVX2.
#include "device/sim/machine.h"
#include "device/sim/matrix/matrix.h"

#ifdef __x86_64__

#include <immintrin.h>

#define WIDTH 8
#define TARGET __attribute__((target("avx2,fma,f16c")))
#define INLINE TARGET static inline __attribute__((always_inline))
#define X(name) _mm256_##name
#define FOLD(combine, v) combine(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1))

typedef __m256i Vector;

INLINE __m256 floats_at(const void *halves) {
    return _mm256_cvtph_ps(_mm_loadu_si128(halves));
}

// From one half of each word.
INLINE __m256 floats_of(Vector words, bool upper) {
    __m128i order = _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
    Vector sorted = _mm256_shuffle_epi8(words, _mm256_broadcastsi128_si256(order));
    return _mm256_cvtph_ps(_mm256_castsi256_si128(upper ? _mm256_permute4x64_epi64(sorted, 0x0d)
                                                        : _mm256_permute4x64_epi64(sorted, 0x08)));
}

// To floats, toward zero: one that was rounded outward is taken a step back.
INLINE __m256 cut(Vector integers) {
    __m256 nearest = _mm256_cvtepi32_ps(integers);
    Vector lost = _mm256_sub_epi32(integers, _mm256_cvttps_epi32(nearest));
    Vector steps = _mm256_srli_epi32(_mm256_sign_epi32(lost, integers), 31);
    return (__m256)_mm256_sub_epi32((Vector)nearest, steps);
}

#include "device/sim/matrix/wide_product.h"

Handler matrix_avx2_product(void) {
    return run_wide_product;
}

#else

Handler matrix_avx2_product(void) {
    return NULL;
}

#endif
