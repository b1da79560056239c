// Textbook formulas and the maths library, to the last bit: each line is a hash of 1,024 results.
#include <cstdio>

template <class T> __device__ T escape(T x0, T y0) {
    T x = 0, y = 0;
    for (int i = 0; i < 50 && x * x + y * y < 4; i++) {
        T next = x * x - y * y + x0;
        y = 2 * x * y + y0;
        x = next;
    }
    return x;
}

#define FORMULAS(X) \
    X(a * b - c) X(a * b - c * d) X(a - b * c + d * a) X((a * b - c * d) * (a * c - b * d)) \
    X(a + (b - a) * c) X(b * b - 4 * a * c) X(a * (b * c - d) - b * (a * d - c) + c * (a - b * d)) \
    X(a + T(0.1) * (b + c + d - 4 * a)) X(((a * d + b) * d - c) * d - a) X(escape(a / 3, b / 3)) \
    X(a / b + sqrt(c * c + d * d)) X(fmod(a * 100, b)) X(floor(a * 10) + rint(b * 10) - round(c * 10)) \
    X(sin(a * 9)) X(cos(a * 1000000)) X(log(fabs(a))) X(fmin(a, b) * fmax(c, d) - a)
#define IN_DOUBLE(X) X(exp(a)) X(pow(fabs(a), b)) X(atan(a)) X(tan(a)) X(erf(a)) X(acos(a / 4))

__device__ void mix(unsigned long long *hash, double value) {
    atomicAdd(hash, (unsigned long long)__double_as_longlong(value) % 1000000007 * (threadIdx.x + 1));
}

// Every formula reads its inputs anew, so that none shares a product with another.
template <class T> __global__ void evaluate(const volatile T *in, unsigned long long *hashes) {
    const volatile T *own = in + 4 * (blockIdx.x * blockDim.x + threadIdx.x);
#define EVALUATE(formula) { T a = own[0], b = own[1], c = own[2], d = own[3]; mix(hashes++, formula); }
    FORMULAS(EVALUATE)
    if (sizeof(T) == 8) { IN_DOUBLE(EVALUATE) }
}

template <class T> void report(const char *type) {
    T *in;
    unsigned long long *hashes, seed = 1;
    cudaMallocManaged(&in, 4096 * sizeof(T));
    cudaMallocManaged(&hashes, 32 * sizeof *hashes);
    for (int i = 0; i < 4096; i++) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        in[i] = (T)((long long)seed / 0x1p61);
    }
    for (int i = 0; i < 32; i++) hashes[i] = 0;
    evaluate<<<8, 128>>>(in, hashes);
    cudaDeviceSynchronize();
    int i = 0;
#define PRINT(formula) printf("%s %s %llx\n", type, #formula, hashes[i++]);
    FORMULAS(PRINT)
    if (sizeof(T) == 8) { IN_DOUBLE(PRINT) }
    cudaFree(in);
    cudaFree(hashes);
}

int main() {
    report<float>("float");
    report<double>("double");
}
