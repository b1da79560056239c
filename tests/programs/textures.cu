// CUDA arrays, texture objects and surfaces, used rightly and wrongly. The output is an H200's.
#include <stdio.h>

void show(const char *call, cudaError_t result) {
    cudaGetLastError();
    printf("%s: %s\n", call, cudaGetErrorName(result));
}
#define TRY(...) show(#__VA_ARGS__, __VA_ARGS__)
#define VALUE(x) printf("%s = %lld\n", #x, (long long)(x))

const cudaMemcpyKind H2D = cudaMemcpyHostToDevice, D2H = cudaMemcpyDeviceToHost;
const cudaMemcpyKind D2D = cudaMemcpyDeviceToDevice;

float *out;

void print(const char *what, int count) {
    float got[32];
    cudaMemcpy(got, out, count * sizeof(float), D2H);
    printf("%s:", what);
    for (int i = 0; i < count; i++)
        printf(" %g", got[i]);
    printf("\n");
}

cudaResourceDesc over(cudaArray_t array) {
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    return resource;
}

void shapes() {
    cudaChannelFormatDesc one = cudaCreateChannelDesc<float>(), got;
    cudaChannelFormatDesc three = cudaCreateChannelDesc(8, 8, 8, 0, cudaChannelFormatKindUnsigned);
    cudaChannelFormatDesc mixed = cudaCreateChannelDesc(8, 16, 0, 0, cudaChannelFormatKindSigned);
    cudaChannelFormatDesc tiny = cudaCreateChannelDesc(8, 0, 0, 0, cudaChannelFormatKindFloat);
    cudaArray_t a = NULL;
    cudaExtent extent;
    unsigned flags;
    TRY(cudaMallocArray(&a, &three, 4, 4));
    TRY(cudaMallocArray(&a, &mixed, 4, 4));
    TRY(cudaMallocArray(&a, &tiny, 4, 4));
    TRY(cudaMallocArray(&a, &one, 0, 4));
    TRY(cudaMallocArray(&a, &one, 1 << 20, 4));
    TRY(cudaMallocArray(&a, &one, 4, 4, cudaArrayLayered));
    TRY(cudaMalloc3DArray(&a, &one, make_cudaExtent(4, 0, 4)));
    TRY(cudaMalloc3DArray(&a, &one, make_cudaExtent(4, 4, 0), cudaArrayLayered));
    TRY(cudaMalloc3DArray(&a, &one, make_cudaExtent(4, 5, 6), cudaArrayCubemap));
    TRY(cudaMalloc3DArray(&a, &one, make_cudaExtent(4, 4, 12), cudaArrayCubemap));
    TRY(cudaMallocArray(&a, &one, 40000, 0, cudaArraySurfaceLoadStore));
    TRY(cudaMalloc3DArray(&a, &one, make_cudaExtent(5, 0, 3), cudaArrayLayered));
    TRY(cudaArrayGetInfo(&got, &extent, &flags, a));
    printf("%zu x %zu x %zu, flags %u, %d %d bits\n", extent.width, extent.height, extent.depth,
           flags, got.x, got.y);
    TRY(cudaFreeArray(a));
    TRY(cudaFreeArray(NULL));

    cudaMipmappedArray_t pyramid;
    TRY(cudaMallocMipmappedArray(&pyramid, &one, make_cudaExtent(40000, 3, 0), 2));
    TRY(cudaMallocMipmappedArray(&pyramid, &one, make_cudaExtent(10, 3, 0), 9));
    TRY(cudaGetMipmappedArrayLevel(&a, pyramid, 4));
    TRY(cudaGetMipmappedArrayLevel(&a, pyramid, 2));
    cudaArrayGetInfo(NULL, &extent, NULL, a);
    printf("level 2 is %zu x %zu x %zu\n", extent.width, extent.height, extent.depth);
    TRY(cudaFreeMipmappedArray(pyramid));
}

void copies() {
    float host[24], back[24] = {};
    for (int i = 0; i < 24; i++)
        host[i] = i;
    cudaChannelFormatDesc one = cudaCreateChannelDesc<float>();
    cudaArray_t a, b, box;
    cudaMallocArray(&a, &one, 6, 4), cudaMallocArray(&b, &one, 6, 4);
    TRY(cudaMemcpy2DToArray(a, 0, 0, host, 24, 24, 4, H2D));
    TRY(cudaMemcpy2DToArray(a, 4, 0, host, 24, 24, 4, H2D));
    TRY(cudaMemcpy2DToArray(a, 0, 1, host, 24, 24, 4, H2D));
    TRY(cudaMemcpy2DToArray(a, 0, 0, host, 20, 24, 4, H2D));
    TRY(cudaMemcpy2DToArray(a, 0, 0, host, 24, 24, 4, D2H));
    TRY(cudaMemcpy2DFromArray(back, 24, a, 0, 0, 24, 4, H2D));
    TRY(cudaMemcpy2DArrayToArray(b, 0, 0, a, 0, 0, 24, 4, D2D));
    TRY(cudaMemcpyToArray(b, 16, 0, host + 10, 40, H2D));
    TRY(cudaMemcpy2DToArrayAsync(b, 8, 3, host + 1, 0, 8, 1, H2D, 0));
    TRY(cudaMemcpyFromArray(out, b, 0, 0, 96, D2D));
    print("b", 24);
    TRY(cudaMemcpyToArray(b, 16, 3, host, 40, H2D));
    TRY(cudaMemcpy2DToArray(NULL, 0, 0, host, 24, 24, 4, H2D));

    cudaMalloc3DArray(&box, &one, make_cudaExtent(2, 3, 4));
    cudaMemcpy3DParms in = {}, part = {};
    in.srcPtr = make_cudaPitchedPtr(host, 8, 2, 3), in.dstArray = box;
    in.extent = make_cudaExtent(2, 3, 4), in.kind = H2D;
    TRY(cudaMemcpy3D(&in));
    in.kind = cudaMemcpyHostToHost;
    TRY(cudaMemcpy3D(&in));
    in.srcPtr.pitch = 4;
    TRY(cudaMemcpy3D(&in));
    in.srcPtr.pitch = 8, in.dstPos.z = 1;
    TRY(cudaMemcpy3D(&in));
    part.srcArray = box, part.srcPos = make_cudaPos(1, 1, 2);
    part.dstPtr = make_cudaPitchedPtr(out, 4, 1, 2);
    part.extent = make_cudaExtent(1, 2, 2), part.kind = D2D;
    TRY(cudaMemcpy3D(&part));
    print("a corner", 4);
    cudaFreeArray(a), cudaFreeArray(b), cudaFreeArray(box);
}

__global__ void fetch(cudaTextureObject_t t, float *out) {
    out[threadIdx.x] = tex1Dfetch<short>(t, (int)threadIdx.x - 1);
}

__global__ void along(cudaTextureObject_t t, float *out, float from, float step, float y) {
    out[threadIdx.x] = tex2D<float>(t, from + step * threadIdx.x, y);
}

void objects() {
    short numbers[4] = {-5, 6, 7, 8}, *memory;
    cudaMalloc(&memory, 4096);
    cudaMemcpy(memory, numbers, sizeof numbers, H2D);
    cudaResourceDesc linear = {}, seen;
    linear.resType = cudaResourceTypeLinear;
    linear.res.linear = {memory, cudaCreateChannelDesc<short>(), 6};
    cudaTextureDesc plain = {}, smooth = {}, scaled = {}, told;
    smooth.filterMode = cudaFilterModeLinear;
    scaled.readMode = cudaReadModeNormalizedFloat;
    cudaTextureObject_t t = 0;
    cudaSurfaceObject_t s = 0;
    TRY(cudaCreateTextureObject(&t, &linear, NULL, NULL));
    TRY(cudaCreateSurfaceObject(&s, &linear));
    TRY(cudaCreateTextureObject(&t, &linear, &smooth, NULL));
    TRY(cudaCreateTextureObject(&t, &linear, &plain, NULL));
    fetch<<<1, 6>>>(t, out);
    print("fetched", 6);
    TRY(cudaGetTextureObjectResourceDesc(&seen, t));
    TRY(cudaGetTextureObjectTextureDesc(&told, t));
    VALUE(seen.res.linear.devPtr == memory && told.filterMode == cudaFilterModePoint);
    TRY(cudaDestroyTextureObject(t));
    TRY(cudaDestroyTextureObject(t));
    linear.res.linear.sizeInBytes = 0;
    TRY(cudaCreateTextureObject(&t, &linear, &plain, NULL));
    linear.res.linear.sizeInBytes = 6;
    linear.res.linear.devPtr = memory + 1;
    TRY(cudaCreateTextureObject(&t, &linear, &plain, NULL));
    linear.res.linear.devPtr = NULL;
    TRY(cudaCreateTextureObject(&t, &linear, &plain, NULL));

    float rows[2][8] = {{1, 2, 4, 8}, {16, 32, 64, 128}};
    cudaMemcpy(memory, rows, sizeof rows, H2D);
    cudaResourceDesc pitched = {};
    pitched.resType = cudaResourceTypePitch2D;
    pitched.res.pitch2D = {memory, cudaCreateChannelDesc<float>(), 4, 2, 16};
    TRY(cudaCreateTextureObject(&t, &pitched, &plain, NULL));
    pitched.res.pitch2D.pitchInBytes = 32;
    TRY(cudaCreateTextureObject(&t, &pitched, &scaled, NULL));
    for (int normalized = 0; normalized < 2; normalized++)
        for (int mode = 0; mode < 4; mode++) {
            smooth.normalizedCoords = normalized, smooth.borderColor[0] = 100;
            smooth.addressMode[0] = smooth.addressMode[1] = (cudaTextureAddressMode)mode;
            cudaCreateTextureObject(&t, &pitched, &smooth, NULL);
            float unit = normalized ? 0.25f : 1;
            along<<<1, 10>>>(t, out, -2 * unit, unit, normalized ? 0.25f : 0.5f);
            printf("normalized %d, address mode %d", normalized, mode);
            print("", 10);
            cudaDestroyTextureObject(t);
        }
    cudaFree(memory);
}

// Every texel of level l is {x, y, slice, l}, so a sample says where it was taken.
cudaTextureObject_t numbered(int width, int height, int depth, unsigned flags, int levels = 1) {
    cudaChannelFormatDesc four = cudaCreateChannelDesc<float4>();
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeMipmappedArray;
    cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &four,
                             make_cudaExtent(width, height, depth), levels, flags);
    for (int l = 0; l < levels; l++) {
        float4 texels[256];
        int w = width >> l, h = height ? height >> l : 1, d = depth ? depth : 1;
        for (int i = 0; i < w * h * d; i++)
            texels[i] = make_float4(i % w, i / w % h, i / w / h, l);
        cudaMemcpy3DParms copy = {};
        cudaGetMipmappedArrayLevel(&copy.dstArray, resource.res.mipmap.mipmap, l);
        copy.srcPtr = make_cudaPitchedPtr(texels, w * sizeof(float4), w, h);
        copy.extent = make_cudaExtent(w, h, d), copy.kind = H2D;
        cudaMemcpy3D(&copy);
    }
    cudaTextureDesc how = {{cudaAddressModeClamp, cudaAddressModeClamp, cudaAddressModeClamp}};
    how.filterMode = how.mipmapFilterMode = cudaFilterModeLinear;
    how.normalizedCoords = how.disableTrilinearOptimization = 1, how.maxMipmapLevelClamp = 9;
    cudaTextureObject_t t;
    cudaCreateTextureObject(&t, &resource, &how, NULL);
    return t;
}

struct Kinds {
    cudaTextureObject_t box, lines, sheets, cubes, levels, bytes;
};

__global__ void sample(Kinds t, float4 *out) {
    out[0] = tex3D<float4>(t.box, 0.25f, 0.5f, 0.6875f);
    out[1] = tex1DLayered<float4>(t.lines, 0.5f, 2);
    out[2] = tex2DLayered<float4>(t.sheets, 0.375f, 1, 9);
    out[3] = texCubemapLayered<float4>(t.cubes, -1, 0.25f, 0.5f, 1);
    out[4] = tex2DLod<float4>(t.levels, 0.5f, 0.5f, 1.5f);
    out[5] = tex2DGrad<float4>(t.levels, 0.5f, 0.5f, make_float2(0.25f, 0), make_float2(0, 0.1f));
    float4 corners = tex2Dgather<float4>(t.bytes, 1, 1, 0);
    out[6] = make_float4(corners.x * 255, corners.y * 255, corners.z * 255, corners.w * 255);
    // 0.3 and 0.78 become 77 and 200 parts in 256, and their product 60.
    out[7] = make_float4(tex2D<float4>(t.bytes, 0.8f, 1.28f).y * 256, 0, 0, 0);
    out[7].x = roundf(out[7].x * 100) / 100;
    // Levels by the hardware's rough lengths. The true ones would give 1.0 and 0.5.
    float2 flat = make_float2(0.25f, 0), slanted = make_float2(0.125f, 0.125f);
    out[7].y = roundf(tex2DGrad<float4>(t.levels, 0.5f, 0.5f, flat, flat).w * 20) / 20;
    out[7].z = roundf(tex2DGrad<float4>(t.levels, 0.5f, 0.5f, slanted, float2{}).w * 7) / 7;
}

void kinds() {
    uchar4 texels[] = {{10, 0}, {20, 0}, {30, 0}, {40, 255}};
    cudaChannelFormatDesc four = cudaCreateChannelDesc<uchar4>();
    cudaArray_t a;
    cudaMallocArray(&a, &four, 2, 2, cudaArrayTextureGather);
    cudaMemcpy2DToArray(a, 0, 0, texels, 8, 8, 2, H2D);
    cudaResourceDesc resource = over(a);
    cudaTextureDesc how = {};
    how.filterMode = cudaFilterModeLinear, how.readMode = cudaReadModeNormalizedFloat;
    Kinds t = {numbered(4, 4, 4, 0), numbered(4, 0, 3, cudaArrayLayered),
               numbered(4, 4, 3, cudaArrayLayered),
               numbered(4, 4, 12, cudaArrayLayered | cudaArrayCubemap), numbered(8, 8, 0, 0, 3)};
    cudaCreateTextureObject(&t.bytes, &resource, &how, NULL);
    sample<<<1, 1>>>(t, (float4 *)out);
    print("samples", 32);
}

__global__ void paint(cudaSurfaceObject_t flat, cudaSurfaceObject_t box, float *out) {
    for (int i = 0; i < 8; i++) {
        surf2Dwrite(make_uchar2(i, 200 + i), flat, i % 4 * 2, i / 4);
        surf3Dwrite(make_float4(i, 1, 2, -i), box, i % 2 * 16, i / 2 % 2, i / 4);
    }
    surf2Dwrite(make_uchar2(77, 78), flat, 8, 0, cudaBoundaryModeZero);
    surf2Dwrite(make_uchar2(88, 89), flat, 40, 7, cudaBoundaryModeClamp);
    out[0] = surf2Dread<uchar2>(flat, 6, 0).x;
    out[1] = surf2Dread<uchar2>(flat, 6, 1).y;
    out[2] = surf2Dread<uchar2>(flat, -2, 1, cudaBoundaryModeClamp).y;
    out[3] = surf2Dread<uchar2>(flat, 2, 2, cudaBoundaryModeZero).y;
    out[4] = surf3Dread<float4>(box, 16, 0, 1).w;
    float4 last = surf3Dread<float4>(box, 160, 5, 5, cudaBoundaryModeClamp);
    out[5] = 100 * last.x + last.w;
}

void surfaces() {
    cudaChannelFormatDesc two = cudaCreateChannelDesc<uchar2>();
    cudaChannelFormatDesc four = cudaCreateChannelDesc<float4>();
    cudaArray_t a, b;
    cudaMallocArray(&a, &two, 4, 2, cudaArraySurfaceLoadStore);
    cudaMalloc3DArray(&b, &four, make_cudaExtent(2, 2, 2), cudaArraySurfaceLoadStore);
    cudaResourceDesc of_a = over(a), of_b = over(b), seen;
    cudaSurfaceObject_t flat, box;
    TRY(cudaCreateSurfaceObject(&flat, &of_a));
    TRY(cudaCreateSurfaceObject(&box, &of_b));
    paint<<<1, 1>>>(flat, box, out);
    print("surfaces", 6);
    TRY(cudaGetSurfaceObjectResourceDesc(&seen, flat));
    VALUE(seen.res.array.array == a);
    TRY(cudaDestroySurfaceObject(flat));
    cudaFreeArray(a), cudaFreeArray(b);
}

int main() {
    cudaMalloc(&out, 32 * sizeof(float));
    shapes();
    copies();
    objects();
    kinds();
    surfaces();
    cudaFree(out);
}
