// Arrays, and the textures and surfaces over them, put in the runtime's terms.
#include "common/base/mem.h"
#include "device/driver/entry.h"
#include "device/simulated/arrays.h"
#include "device/simulated/own_calls.h"

static const struct {
    CUarray_format format;
    int bits;
    enum cudaChannelFormatKind kind;
} formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, 8, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_UNSIGNED_INT16, 16, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_UNSIGNED_INT32, 32, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_SIGNED_INT8, 8, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_SIGNED_INT16, 16, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_SIGNED_INT32, 32, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_HALF, 16, cudaChannelFormatKindFloat},
    {CU_AD_FORMAT_FLOAT, 32, cudaChannelFormatKindFloat},
};

// For one that is not in the table, gives a format that the runtime refuses.
static ChannelFormat format_of(CUarray_format format, unsigned channels) {
    for (size_t i = 0; i < COUNT_OF(formats) && channels >= 1 && channels <= 4; i++) {
        int bits = formats[i].bits;
        if (formats[i].format == format)
            return (ChannelFormat){bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0,
                                   channels > 3 ? bits : 0, formats[i].kind};
    }
    return (ChannelFormat){.f = cudaChannelFormatKindNone};
}

// The two APIs have the same flags for an array.
static cudaError_t create_array(CUarray *array, CUarray_format format, unsigned channels,
                                struct cudaExtent extent, unsigned flags) {
    ChannelFormat texel = format_of(format, channels);
    return simulated_cudaMalloc3DArray((cudaArray_t *)array, &texel, extent, flags);
}

static struct cudaResourceDesc resource_of(const CUDA_RESOURCE_DESC *given) {
    struct cudaResourceDesc made = {.resType = (enum cudaResourceType)given->resType};
    if (given->resType == CU_RESOURCE_TYPE_LINEAR) {
        made.res.linear.devPtr = rt_pointer(given->res.linear.devPtr);
        made.res.linear.desc = format_of(given->res.linear.format, given->res.linear.numChannels);
        made.res.linear.sizeInBytes = given->res.linear.sizeInBytes;
    } else if (given->resType == CU_RESOURCE_TYPE_PITCH2D) {
        made.res.pitch2D.devPtr = rt_pointer(given->res.pitch2D.devPtr);
        made.res.pitch2D.desc =
            format_of(given->res.pitch2D.format, given->res.pitch2D.numChannels);
        made.res.pitch2D.width = given->res.pitch2D.width;
        made.res.pitch2D.height = given->res.pitch2D.height;
        made.res.pitch2D.pitchInBytes = given->res.pitch2D.pitchInBytes;
    } else {
        made.res.array.array = (cudaArray_t)given->res.array.hArray; // or a mipmapped one
    }
    return made;
}

static cudaError_t create_texture(CUtexObject *texture, const CUDA_RESOURCE_DESC *over,
                                  const CUDA_TEXTURE_DESC *given, const void *view) {
    if (!over || !given)
        return cudaErrorInvalidValue;
    struct cudaResourceDesc resource = resource_of(over);
    struct cudaTextureDesc how = {
        .filterMode = (enum cudaTextureFilterMode)given->filterMode,
        .sRGB = (given->flags & CU_TRSF_SRGB) != 0,
        .normalizedCoords = (given->flags & CU_TRSF_NORMALIZED_COORDINATES) != 0,
        .mipmapFilterMode = (enum cudaTextureFilterMode)given->mipmapFilterMode,
        .mipmapLevelBias = given->mipmapLevelBias,
        .minMipmapLevelClamp = given->minMipmapLevelClamp,
        .maxMipmapLevelClamp = given->maxMipmapLevelClamp,
        .seamlessCubemap = (given->flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0};
    memcpy(how.addressMode, given->addressMode, sizeof how.addressMode);
    memcpy(how.borderColor, given->borderColor, sizeof how.borderColor);
    return textures_create(texture, &resource, &how, view,
                           !(given->flags & CU_TRSF_READ_AS_INTEGER));
}

static cudaError_t create_surface(CUsurfObject *surface, const CUDA_RESOURCE_DESC *over) {
    if (!over)
        return cudaErrorInvalidValue;
    struct cudaResourceDesc resource = resource_of(over);
    return simulated_cudaCreateSurfaceObject(surface, &resource);
}

// clang-format off
#define CALLS(X) \
    X(cuArrayCreate, CONTEXT, (CUarray *array, const CUDA_ARRAY_DESCRIPTOR *d), \
      d ? create_array(array, d->Format, d->NumChannels, \
                       (struct cudaExtent){d->Width, d->Height, 0}, 0) \
        : cudaErrorInvalidValue) \
    X(cuArray3DCreate, CONTEXT, (CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *d), \
      d ? create_array(array, d->Format, d->NumChannels, \
                       (struct cudaExtent){d->Width, d->Height, d->Depth}, d->Flags) \
        : cudaErrorInvalidValue) \
    X(cuArrayDestroy, CONTEXT, (CUarray array), simulated_cudaFreeArray((cudaArray_t)array)) \
    X(cuTexObjectCreate, CONTEXT, \
      (CUtexObject *texture, const CUDA_RESOURCE_DESC *over, const CUDA_TEXTURE_DESC *how, \
       const CUDA_RESOURCE_VIEW_DESC *view), \
      create_texture(texture, over, how, view)) \
    X(cuTexObjectDestroy, CONTEXT, (CUtexObject texture), cudaDestroyTextureObject(texture)) \
    X(cuSurfObjectCreate, CONTEXT, (CUsurfObject *surface, const CUDA_RESOURCE_DESC *over), \
      create_surface(surface, over)) \
    X(cuSurfObjectDestroy, CONTEXT, (CUsurfObject surface), \
      simulated_cudaDestroySurfaceObject(surface))
// clang-format on

DRIVER_CALLS(driver_texture_calls, CALLS)
