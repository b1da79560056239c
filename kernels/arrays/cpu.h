// What the other files here do on a GPU, done well on a CPU, for on_cpu: the same formulas in
// plain loops that the compiler vectorises, shared among the cores when there is enough to do.
#pragma once

#define __device__
#define __host__
#define __global__
#define __forceinline__ inline

// Reading <math.h> takes longer than all the rest, so only the user's own functions pay for it.
#ifdef WB_USER_CODE
#define _GLIBCXX_BITS_SPECFUN_H 1
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#define FLOAT_OVERLOAD(name)
#else
#define FLOAT_OVERLOAD(name)                                                                       \
    template <class... T> float name(float x, T... y) {                                            \
        return name##f(x, y...);                                                                   \
    }
#endif
#include <stddef.h>

// The C library has vector versions of some functions, which the compiler uses once it is told.
#ifdef __x86_64__
#define VECTORISED __attribute__((simd("notinbranch")))
#else
#define VECTORISED
#endif
#define MATHS(name, how)                                                                           \
    extern "C" how double name(double) noexcept;                                                   \
    extern "C" how float name##f(float) noexcept;                                                  \
    FLOAT_OVERLOAD(name)
#define MATHS2(name, how)                                                                          \
    extern "C" how double name(double, double) noexcept;                                           \
    extern "C" how float name##f(float, float) noexcept;                                           \
    FLOAT_OVERLOAD(name)
// clang-format off
MATHS(sin, VECTORISED) MATHS(cos, VECTORISED) MATHS(exp, VECTORISED) MATHS(log, VECTORISED)
MATHS(tan,) MATHS(asin,) MATHS(acos,) MATHS(atan,) MATHS(sinh,) MATHS(cosh,) MATHS(tanh,)
MATHS(exp2,) MATHS(expm1,) MATHS(log2,) MATHS(log10,) MATHS(log1p,) MATHS(sqrt,) MATHS(cbrt,)
MATHS(floor,) MATHS(ceil,) MATHS(round,) MATHS(trunc,) MATHS(fabs,) MATHS(erf,)
MATHS2(pow, VECTORISED) MATHS2(atan2,) MATHS2(hypot,) MATHS2(fmod,)

#include "arrays/reductions.cuh"

// CUDA's own, which a __device__ function may use.
template <class A, class B> auto min(A a, B b) {
    return b < a || a != a ? b : a;
}
// clang-format on
template <class A, class B> auto max(A a, B b) {
    return b > a || a != a ? b : a;
}
template <class T> T rsqrt(T x) {
    return 1 / sqrt(x);
}
inline float rsqrtf(float x) {
    return rsqrt(x);
}
#define __sinf sinf
#define __cosf cosf
#define __expf expf
#define __logf logf
#define __powf powf

// Calls work(self, begin, end) for ranges that cover [0, tasks), each on a core of its own.
// `elements` is the size of the whole job.
extern "C" void wb_on_cores(void (*work)(void *self, size_t begin, size_t end), void *self,
                            size_t tasks, size_t elements);

template <class Work> void on_cores(size_t tasks, size_t elements, Work work) {
    auto call = [](void *self, size_t begin, size_t end) { (*(Work *)self)(begin, end); };
    wb_on_cores(call, &work, tasks, elements);
}

template <class T, class Formula> void for_each_element(T *out, Index n, Formula formula) {
    on_cores(n, n, [=](Index begin, Index end) {
        T *results = out;
        Formula element = formula; // local copies, which no store can be suspected of changing
#pragma GCC ivdep
        for (Index i = begin; i < end; i++)
            results[i] = element(i);
    });
}

// Sixteen States side by side, since the compiler may not reorder additions to one.
template <class R, class Formula>
typename R::State reduce_range(Index start, Index k, Index end, Formula formula) {
    const Index lanes = 16;
    typename R::State states[lanes], state = R::none();
    for (auto &lane : states)
        lane = R::none();
    for (; k + lanes <= end; k += lanes)
#pragma GCC unroll 1
        for (Index lane = 0; lane < lanes; lane++)
            states[lane] = R::join(states[lane], R::one(formula(start + k + lane), k + lane));
    for (; k < end; k++)
        state = R::join(state, R::one(formula(start + k), k));
    for (auto lane : states)
        state = R::join(state, lane);
    return state;
}

template <class R, class Out, class Formula>
void reduce_rows(Out *out, Runs runs, Formula formula) {
    on_cores(runs.outputs * runs.parts, runs.outputs * runs.length, [=](Index begin, Index end) {
        Index share = (runs.length + runs.parts - 1) / runs.parts;
        for (Index task = begin; task < end; task++) {
            Index run = task / runs.parts, part = task % runs.parts;
            Index last = min((part + 1) * share, runs.length);
            runs.deliver<R>(out, run, part,
                            reduce_range<R>(run * runs.length, part * share, last, formula));
        }
    });
}

// Neighbouring runs advance together, so that memory is read in order.
template <class R, class Out, class Formula>
void reduce_columns(Out *out, Runs runs, Formula formula) {
    on_cores(runs.outputs, runs.outputs * runs.length, [=](Index run, Index end) {
        typename R::State states[512];
        for (Index width; run < end; run += width) {
            width = min(min(end - run, runs.stride - run % runs.stride), Index(512));
            Index start = runs.start(run);
            for (Index j = 0; j < width; j++)
                states[j] = R::none();
            for (Index k = 0; k < runs.length; k++)
                for (Index j = 0; j < width; j++)
                    states[j] = R::join(states[j], R::one(formula(start + k * runs.stride + j), k));
            for (Index j = 0; j < width; j++)
                out[run + j] = R::result(states[j], runs.length);
        }
    });
}

template <class R, class Out> void join_parts(Out *out, Runs runs) {
    const auto *states = (typename R::State *)runs.states;
    for (Index run = 0; run < runs.outputs; run++) {
        typename R::State state = R::none();
        for (Index part = 0; part < runs.parts; part++)
            state = R::join(state, *states++);
        out[run] = R::result(state, runs.length);
    }
}

// By tiles that fit in the cache.
template <class T>
void transpose_tiles(T *out, const T *in, Index rows, Index columns, Index pitch) {
    on_cores((rows + 31) / 32, rows * columns, [=](Index begin, Index end) {
        for (Index top = begin * 32; top < end * 32; top += 32)
            for (Index left = 0; left < columns; left += 32)
                for (Index row = top; row < min(top + 32, rows); row++)
                    for (Index column = left; column < min(left + 32, columns); column++)
                        out[row * columns + column] = in[column * pitch + row];
    });
}
