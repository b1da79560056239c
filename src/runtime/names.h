// Kernels and figures as messages spell them.
#pragma once

#include <stddef.h>

// "_ZN4cell5scaleIfEEvPT_" as "scale<float>". The caller frees it.
char *names_kernel(const char *mangled);

// "1,600 bytes". The text lasts until this thread has asked for seven more.
const char *names_bytes(size_t bytes);
const char *names_count(unsigned long long count);
