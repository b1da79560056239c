// What each reduction means, apart from how the work is shared out. A reduction has:
//
//   State         what is known about some of the elements
//   none()        the State of no elements
//   one(x, k)     the State of the k'th element alone
//   join(a, b)    the State of two sets together, in either order
//   result(s, n)  the answer, from the State of all n
#pragma once

#include "arrays/functions.cuh"

// Floats are added as doubles: a float total stops growing at 16,777,216 if its terms are ones.
// Integers are added without a sign, so that overflow wraps around.
template <class T> struct Total { typedef unsigned long long Type; };
template <> struct Total<float> { typedef double Type; };
template <> struct Total<double> { typedef double Type; };

template <class T> struct Sum {
    typedef typename Total<T>::Type State;
    __device__ static State none() { return 0; }
    __device__ static State one(T x, Index) { return x; }
    __device__ static State join(State a, State b) { return a + b; }
    __device__ static State result(State total, Index) { return total; }
};

template <class T> struct Mean : Sum<double> {
    __device__ static State result(State total, Index n) { return total / n; }
};

template <class T> struct Any {
    typedef int State;
    __device__ static State none() { return 0; }
    __device__ static State one(T x, Index) { return x != 0; }
    __device__ static State join(State a, State b) { return a | b; }
    __device__ static bool result(State found, Index) { return found; }
};

// Every element is true if no element is zero.
template <class T> struct All : Any<T> {
    __device__ static int one(T x, Index) { return x == 0; }
    __device__ static bool result(int found, Index) { return !found; }
};

// Differs when any element's bits do: a sum of each element, scrambled with its place.
template <class T> struct Digest : Sum<unsigned long long> {
    __device__ static State one(T x, Index k) {
        State bits = 0;
        memcpy(&bits, &x, sizeof x);
        bits += k * 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 32) * 0xd1b54a32d192ed03;
        bits = (bits ^ bits >> 29) * 0xd1b54a32d192ed03;
        return bits ^ bits >> 32;
    }
};

// The value that loses every contest for the greatest, or for the least.
template <class T, bool greatest> __device__ T loser() {
    if constexpr (T(0.5) == 0.5) {
        return (greatest ? -1 : 1) * (1e308 * 10); // infinity
    } else {
        bool is_signed = T(-1) < 0;
        T top = T(~0ull >> (64 - 8 * sizeof(T) + is_signed));
        return !greatest ? top : is_signed ? T(-top - 1) : T(0);
    }
}

template <class T, bool greatest> struct Extreme {
    typedef T State;
    __device__ static State none() { return loser<T, greatest>(); }
    __device__ static State one(T x, Index) { return x; }
    __device__ static State join(T a, T b) {
        return greatest ? each::maximum(a, b) : each::minimum(a, b);
    }
    __device__ static T result(State best, Index) { return best; }
};
template <class T> using Min = Extreme<T, false>;
template <class T> using Max = Extreme<T, true>;

// A NaN beats any number, and of two equals the earlier wins.
template <class T, bool greatest> struct Position {
    struct State {
        T value;
        Index where;
    };
    __device__ static bool beats(T a, T b) {
        return (greatest ? a > b : a < b) || (a != a && b == b);
    }
    __device__ static State none() { return {loser<T, greatest>(), Index(-1)}; }
    __device__ static State one(T x, Index k) { return {x, k}; }
    __device__ static State join(State a, State b) {
        return beats(a.value, b.value) || (!beats(b.value, a.value) && a.where < b.where) ? a : b;
    }
    __device__ static Index result(State best, Index) { return best.where; }
};
template <class T> using Argmin = Position<T, false>;
template <class T> using Argmax = Position<T, true>;

// There are `outputs` runs to reduce, each of `length` elements that lie `stride` apart. Each run
// is shared out in `parts`; if there are several, their States wait in `states` to be joined.
struct Runs {
    void *states;
    Index outputs, length, stride, parts;

    __device__ Index start(Index run) const {
        return run / stride * stride * length + run % stride;
    }

    template <class R, class Out>
    __device__ void deliver(Out *out, Index run, Index part, typename R::State state) const {
        if (parts == 1)
            out[run] = R::result(state, length);
        else
            ((typename R::State *)states)[run * parts + part] = state;
    }
};
