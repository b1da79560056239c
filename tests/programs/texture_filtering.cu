// Random textures of every format, read in every way. Each line of the output is a hash of the
// bits that an H200 gave.
#include <algorithm>
#include <stdio.h>
#include <string.h>
#include <vector>

enum { SEED = 1, SAMPLES = 128, TEXTURES = 3 }; // so many of each format and fetch
enum Fetch { LINE, SHEET, BOX, LINES, SHEETS, CUBE, GATHER, SHEET_LEVEL, BOX_LEVEL, FETCHES };

struct Format {
    const char *name;
    int bits;
    cudaChannelFormatKind kind;
    unsigned kept, set; // bits of a random word
    bool srgb;
};

const auto FLOAT = cudaChannelFormatKindFloat, SIGNED = cudaChannelFormatKindSigned,
           UNSIGNED = cudaChannelFormatKindUnsigned;
const Format formats[] = {
    {"floats", 32, FLOAT, 0x87ffffff, 0x40000000},
    {"tiny floats", 32, FLOAT, 0x81ffffff},
    {"huge floats, infinities and NaNs", 32, FLOAT, 0x83c00000, 0x7c000000},
    {"any halves", 16, FLOAT, ~0U},
    {"unsigned bytes", 8, UNSIGNED, ~0U},
    {"signed bytes", 8, SIGNED, ~0U},
    {"unsigned shorts", 16, UNSIGNED, ~0U},
    {"signed shorts", 16, SIGNED, ~0U},
    {"sRGB", 8, UNSIGNED, ~0U, 0, true},
};

unsigned next_word() {
    static unsigned long long state = SEED;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return state >> 32;
}

int below(int limit) {
    return next_word() % limit;
}

// From -1 to 2, and often on a boundary between weights or texels.
float place(int size) {
    int steps = below(2) ? 1 << 22 : below(2) ? 512 * size : 2 * size;
    return (float)(below(3 * steps) - steps) / steps;
}

__global__ void sample(cudaTextureObject_t t, Fetch fetch, float4 *all) {
    float4 &at = all[threadIdx.x];
    switch (fetch) {
    case LINE: at = tex1D<float4>(t, at.x); break;
    case SHEET: at = tex2D<float4>(t, at.x, at.y); break;
    case BOX: at = tex3D<float4>(t, at.x, at.y, at.z); break;
    case LINES: at = tex1DLayered<float4>(t, at.x, at.w); break;
    case SHEETS: at = tex2DLayered<float4>(t, at.x, at.y, at.w); break;
    case CUBE: at = texCubemap<float4>(t, at.x, at.y, at.z); break;
    case GATHER: at = tex2Dgather<float4>(t, at.x, at.y, 1); break;
    case SHEET_LEVEL: at = tex2DLod<float4>(t, at.x, at.y, at.w); break;
    default: at = tex3DLod<float4>(t, at.x, at.y, at.z, at.w);
    }
}

cudaExtent any_extent(Fetch fetch) {
    size_t width = 4 + below(17), height = 1 + below(9), depth = 1 + below(5);
    switch (fetch) {
    case LINE: return make_cudaExtent(below(12) ? width : 500 * width + 4000, 0, 0);
    case LINES: return make_cudaExtent(width, 0, depth);
    case CUBE: return make_cudaExtent(height, height, 6);
    case BOX:
    case BOX_LEVEL:
    case SHEETS: return make_cudaExtent(width, height, depth);
    default: return make_cudaExtent(width, height, 0);
    }
}

void fill(cudaArray_t array, const Format &format, int channels) {
    cudaMemcpy3DParms copy = {};
    cudaArrayGetInfo(NULL, &copy.extent, NULL, array);
    size_t width = copy.extent.width, bytes = format.bits / 8;
    size_t height = copy.extent.height = std::max<size_t>(copy.extent.height, 1);
    size_t depth = copy.extent.depth = std::max<size_t>(copy.extent.depth, 1);
    std::vector<char> texels(width * height * depth * channels * bytes);
    for (size_t at = 0; at < texels.size(); at += bytes) {
        unsigned word = (next_word() & format.kept) | format.set;
        memcpy(&texels[at], &word, bytes);
    }
    copy.srcPtr = make_cudaPitchedPtr(texels.data(), width * channels * bytes, width, height);
    copy.dstArray = array, copy.kind = cudaMemcpyHostToDevice;
    cudaMemcpy3D(&copy);
}

cudaResourceDesc any_array(const Format &format, Fetch fetch, cudaExtent extent) {
    int channels = 1 << below(3), second = channels > 1 ? format.bits : 0;
    int rest = channels > 2 ? format.bits : 0;
    cudaChannelFormatDesc texel = {format.bits, second, rest, rest, format.kind};
    unsigned flags = fetch == LINES || fetch == SHEETS ? cudaArrayLayered
                     : fetch == CUBE                   ? cudaArrayCubemap
                     : fetch == GATHER                 ? cudaArrayTextureGather
                                                       : 0;
    cudaResourceDesc resource = {cudaResourceTypeArray};
    if (fetch < SHEET_LEVEL) {
        cudaMalloc3DArray(&resource.res.array.array, &texel, extent, flags);
        fill(resource.res.array.array, format, channels);
        return resource;
    }
    resource.resType = cudaResourceTypeMipmappedArray;
    cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &texel, extent, 3);
    for (int l = 0; l < 3; l++) {
        cudaArray_t level;
        cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, l);
        fill(level, format, channels);
    }
    return resource;
}

cudaTextureDesc any_sampling(const Format &format, Fetch fetch) {
    cudaTextureDesc how = {};
    for (auto &mode : how.addressMode)
        mode = (cudaTextureAddressMode)below(4);
    for (float &channel : how.borderColor)
        channel = place(1000);
    how.filterMode = below(4) ? cudaFilterModeLinear : cudaFilterModePoint;
    how.readMode = format.kind == FLOAT ? cudaReadModeElementType : cudaReadModeNormalizedFloat;
    how.sRGB = format.srgb;
    how.normalizedCoords = fetch >= SHEET_LEVEL || below(2);
    if (fetch >= SHEET_LEVEL) {
        how.mipmapFilterMode = (cudaTextureFilterMode)below(2);
        how.mipmapLevelBias = place(1000);
        how.minMipmapLevelClamp = below(100) / 300.0f;
        how.maxMipmapLevelClamp = (400 + below(300)) / 300.0f;
    }
    return how;
}

// Adds one texture's results to the hash.
void try_texture(const Format &format, Fetch fetch, float4 *on_device, unsigned *hash) {
    cudaExtent extent = any_extent(fetch);
    cudaResourceDesc resource = any_array(format, fetch, extent);
    cudaTextureDesc how = any_sampling(format, fetch);
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &how, NULL);

    int sizes[] = {(int)extent.width, std::max((int)extent.height, 1), std::max((int)extent.depth, 1)};
    float all[SAMPLES][4];
    for (auto &at : all) {
        for (int i = 0; i < 3; i++)
            at[i] = place(sizes[i]) * (how.normalizedCoords ? 1 : sizes[i]);
        at[3] = fetch >= SHEET_LEVEL ? place(2) : below(sizes[2] + 1);
        if (fetch == CUBE) { // on the cube, since a GPU's division is approximate
            for (int i = 0; i < 3; i++)
                at[i] = (below(2001) - 1000) / 1000.0f;
            float side = below(2) ? 1 : -1;
            at[below(3)] = side;
        }
    }
    cudaMemcpy(on_device, all, sizeof all, cudaMemcpyHostToDevice);
    sample<<<1, SAMPLES>>>(texture, fetch, on_device);
    unsigned words[SAMPLES * 4];
    cudaMemcpy(words, on_device, sizeof words, cudaMemcpyDeviceToHost);
    for (unsigned word : words)
        *hash = (*hash << 13 | *hash >> 19) * 2654435761U + word;

    cudaDestroyTextureObject(texture);
    if (fetch < SHEET_LEVEL)
        cudaFreeArray(resource.res.array.array);
    else
        cudaFreeMipmappedArray(resource.res.mipmap.mipmap);
}

int main() {
    float4 *on_device;
    cudaMalloc(&on_device, SAMPLES * sizeof(float4));
    for (const Format &format : formats) {
        for (int fetch = 0; fetch < FETCHES; fetch++) {
            unsigned hash = 0;
            for (int i = 0; i < TEXTURES; i++)
                try_texture(format, (Fetch)fetch, on_device, &hash);
            printf("%08x ", hash);
        }
        printf("%s\n", format.name);
    }
    cudaFree(on_device);
    puts(cudaGetErrorName(cudaGetLastError()));
}
