// Times kernels that read textures, by events, for docs/textures.md. Run it on a GPU and on the
// simulator:
//     warpbook run bench/timing/textures.cu
#include <stdio.h>
#include <vector>

enum { N = 2048, SIDE = 128 };

#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)

__global__ void copy(cudaTextureObject_t line, float *out) {
    out[X] = tex1Dfetch<float>(line, X);
}

template <class T> __global__ void rotate(cudaTextureObject_t image, T *out) {
    float u = X - N / 2.0f, v = Y - N / 2.0f;
    out[Y * N + X] = tex2D<T>(image, 0.8f * u - 0.6f * v + N / 2, 0.6f * u + 0.8f * v + N / 2);
}

// With an offset of 0.5, each fetch is at the centre of a texel.
__global__ void blur(cudaTextureObject_t image, float *out, float offset) {
    float sum = 0;
    for (int j = -2; j <= 2; j++)
        for (int i = -2; i <= 2; i++)
            sum += tex2D<float>(image, X + offset + i, Y + offset + j);
    out[Y * N + X] = sum / 25;
}

__global__ void walk(cudaTextureObject_t image, float *out, bool down) {
    out[Y * N + X] = tex2D<float>(image, (down ? Y : X) + 0.5f, (down ? X : Y) + 0.5f);
}

__global__ void march(cudaTextureObject_t volume, float *out) {
    float sum = 0;
    for (int z = 0; z < 32; z++)
        sum += tex3D<float>(volume, X * 0.23f + z * 0.3f, Y * 0.23f + z * 0.2f, z * 3.7f);
    out[Y * N + X] = sum;
}

__global__ void invert(cudaSurfaceObject_t canvas) {
    surf2Dwrite(1 - surf2Dread<float>(canvas, 4 * X, Y), canvas, 4 * X, Y);
}

template <class T> cudaResourceDesc array_of(void *texels, int width, int height, int depth = 0) {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
    cudaMemcpy3DParms copy = {};
    cudaMalloc3DArray(&copy.dstArray, &format, make_cudaExtent(width, height, depth),
                      cudaArraySurfaceLoadStore);
    copy.srcPtr = make_cudaPitchedPtr(texels, width * sizeof(T), width, height);
    copy.extent = make_cudaExtent(width, height, depth ? depth : 1);
    copy.kind = cudaMemcpyDeviceToDevice;
    cudaMemcpy3D(&copy);
    cudaResourceDesc resource = {cudaResourceTypeArray};
    resource.res.array.array = copy.dstArray;
    return resource;
}

cudaTextureObject_t texture_of(cudaResourceDesc resource, bool filters, bool scales = false) {
    cudaTextureDesc how = {};
    how.filterMode = filters ? cudaFilterModeLinear : cudaFilterModePoint;
    how.readMode = scales ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &how, NULL);
    return texture;
}

// The least of three runs.
template <class Launch> void time(const char *name, Launch launch) {
    cudaEvent_t start, stop;
    cudaEventCreate(&start), cudaEventCreate(&stop);
    float least = 1e9, ms;
    for (int run = 0; run < 3; run++) {
        cudaEventRecord(start);
        launch();
        cudaEventRecord(stop);
        cudaEventSynchronize(stop);
        cudaEventElapsedTime(&ms, start, stop);
        least = ms < least ? ms : least;
    }
    printf("%s\t%.1f us\n", name, least * 1e3);
}

int main() {
    std::vector<float> values(N * N);
    for (float &value : values)
        value = rand() % 1001 / 1000.0f;
    float *in, *out;
    cudaMalloc(&in, N * N * sizeof(float)), cudaMalloc(&out, N * N * sizeof(float4));
    cudaMemcpy(in, values.data(), N * N * sizeof(float), cudaMemcpyHostToDevice);
    cudaResourceDesc linear = {cudaResourceTypeLinear}, flat = array_of<float>(in, N, N);
    linear.res.linear = {in, cudaCreateChannelDesc<float>(), N * N * sizeof(float)};
    auto line = texture_of(linear, false), sharp = texture_of(flat, false);
    auto smooth = texture_of(flat, true), colour = texture_of(array_of<uchar4>(in, N, N), true, true);
    auto volume = texture_of(array_of<float>(in, SIDE, SIDE, SIDE), true);
    cudaSurfaceObject_t canvas;
    cudaCreateSurfaceObject(&canvas, &flat);

    dim3 tile(16, 16), all(N / 16, N / 16), quarter(N / 32, N / 32), rows(N / 256, N);
    time("tex1Dfetch copy", [&] { copy<<<N * N / 256, 256>>>(line, out); });
    time("along rows", [&] { walk<<<rows, 256>>>(sharp, out, false); });
    time("down columns", [&] { walk<<<rows, 256>>>(sharp, out, true); });
    time("rotation, floats", [&] { rotate<<<all, tile>>>(smooth, out); });
    time("rotation, colours", [&] { rotate<<<all, tile>>>(colour, (float4 *)out); });
    time("5 x 5 blur", [&] { blur<<<quarter, tile>>>(sharp, out, 0.5f); });
    time("5 x 5 blur, filtered", [&] { blur<<<quarter, tile>>>(smooth, out, 0.3f); });
    time("rays through a volume", [&] { march<<<dim3(32, 32), tile>>>(volume, out); });
    time("surface, in place", [&] { invert<<<all, tile>>>(canvas); });
}
