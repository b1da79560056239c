// What `k<<<grid, block>>>(a, b)` and the body of a kernel become on the host.
#pragma once

#include <warpbook/abi.h>

#define WB_SITE(arguments) (WbSite{__FILE__, __LINE__, arguments})

// The marker's mangled name holds the kernel's, which is how the loader pairs a stub with its
// device code, for templates and overloads too. The array ends with an unused element.
#define WB_LAUNCH(arguments)                                                                       \
    static char wb_stub;                                                                           \
    wb_launch(&wb_stub, arguments, sizeof arguments / sizeof *arguments - 1)

namespace wb {

// In each set of overloads, the one that ends in int is preferred where it fits.
template <class T> constexpr auto size_of(const volatile T *, int) -> decltype(sizeof(T)) {
    return sizeof(T);
}
constexpr size_t size_of(const volatile void *, int) {
    return 0;
}
constexpr size_t size_of(...) {
    return 0;
}

template <class T> void note_pointer(WbArgument &argument, T *pointer, int) {
    argument.flags = WB_POINTER | (__is_same(T, const T) ? WB_CONST : 0);
    argument.element_size = size_of(pointer, 0);
}
template <class T> void note_pointer(WbArgument &, const T &, long) {}

// An argument of a template kernel: an Array becomes a pointer, from which T can be deduced.
template <class T> auto convert(T &&array, int) -> decltype(array.wb_kernel_argument()) {
    return static_cast<T &&>(array).wb_kernel_argument();
}
template <class T> T &&convert(T &&value, long) {
    return static_cast<T &&>(value);
}

} // namespace wb

// These are called from amid the user's text, so they have names that no macro of theirs has.

inline void wb_chevrons(WbSite site, dim3 grid, dim3 block, size_t shared = 0,
                        cudaStream_t stream = 0) {
    wb_configure(site, &grid.x, &block.x, shared, stream);
}

template <class T> WbArgument wb_argument(T &value, const char *name) {
    WbArgument described = {(void *)__builtin_addressof(value), sizeof value, 0, 0, name};
    wb::note_pointer(described, value, 0);
    return described;
}

template <class T> auto wb_passed(T &&value) -> decltype(wb::convert(static_cast<T &&>(value), 0)) {
    return wb::convert(static_cast<T &&>(value), 0);
}
