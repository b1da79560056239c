// Texture and surface objects. A handle is never used again, so a kernel that uses a destroyed one
// is caught.
#include "device/runtime/textures.h"
#include "device/simulated/arrays.h"
#include "device/simulated/own_calls.h"
#include "device/simulated/parts.h"

#include <stdlib.h>

typedef struct cudaResourceDesc Resource;
typedef struct cudaTextureDesc Sampling;

enum { MOST_LINEAR_TEXELS = 1 << 30 }; // more than the device's attribute admits

typedef struct {
    SimTexture texture; // first, so that a SimTexture * is an Object *
    Resource resource;
    Sampling sampling;
    int device;
} Object;

static struct {
    VEC(const SimTexture *) all;
    SimTextures for_kernels;
} objects;

const SimTextures *textures_all(void) {
    objects.for_kernels.at = objects.all.at;
    objects.for_kernels.count = objects.all.count;
    return &objects.for_kernels;
}

static Object *find(uint64_t handle, bool is_surface) {
    const SimTexture *texture = handle - 1 < objects.all.count ? objects.all.at[handle - 1] : NULL;
    return texture && texture->is_surface == is_surface ? (Object *)texture : NULL;
}

static cudaError_t add(unsigned long long *handle, Object *object, const Resource *resource) {
    object->device = rt_device;
    memcpy(&object->resource, resource, RESOURCE_BYTES);
    VEC_PUSH(&objects.all, memcpy(mem_alloc(sizeof *object), object, sizeof *object));
    *handle = objects.all.count;
    return cudaSuccess;
}

static cudaError_t destroy(uint64_t handle, bool is_surface) {
    Object *object = find(handle, is_surface);
    if (!object)
        return cudaSuccess; // as on a GPU
    objects.all.at[handle - 1] = NULL;
    objects.for_kernels.destroyed++;
    free(object);
    return cudaSuccess;
}

void textures_reset(void) {
    for (size_t i = 0; i < objects.all.count; i++) {
        const Object *object = (const Object *)objects.all.at[i];
        if (object && object->device == rt_device)
            destroy(i + 1, object->texture.is_surface);
    }
}

// ---- What it is over

static cudaError_t refuse(cudaError_t code, const char *what, const char *advice) {
    Failure *failure = call_failure("was given %s", what);
    failure_note(failure, "%s", advice);
    return call_mistake(code, failure);
}

static cudaError_t over_arrays(SimTexture *texture, const cudaArray_t *levels, unsigned count) {
    if (!levels || !arrays_find(levels[0]))
        return refuse(cudaErrorInvalidResourceHandle, "an array that is freed, or was never made",
                      "Set resType to match the part of `res` that you fill in.");
    const struct cudaArray *base = levels[0];
    bool has_layers = base->flags & (cudaArrayLayered | cudaArrayCubemap);
    texture->dimensions = base->extent.depth && !has_layers ? 3 : base->extent.height ? 2 : 1;
    texture->is_layered = base->flags & cudaArrayLayered;
    texture->is_cube = base->flags & cudaArrayCubemap;
    for (; texture->level_count < count; texture->level_count++)
        texture->levels[texture->level_count] = levels[texture->level_count]->level;
    return arrays_read_format(&base->format, texture);
}

static cudaError_t over_memory(SimTexture *texture, const void *memory, size_t width, size_t height,
                               size_t pitch) {
    uint64_t address = (uintptr_t)memory;
    if (!sim_find(simulated.sim, address))
        return refuse(cudaErrorInvalidValue, "a devPtr that is not device memory",
                      "Copy the values to memory from cudaMalloc, and give that.");
    if (address % simulated.properties.textureAlignment)
        return refuse(cudaErrorInvalidValue, "a devPtr that is not aligned to 512 bytes",
                      "Give the start of the allocation, and add the offset to the index.");
    texture->levels[texture->level_count++] =
        (SimLevel){address, pitch, {(uint32_t)width, (uint32_t)height, 1}};
    return cudaSuccess;
}

static cudaError_t over_line(SimTexture *texture, const Resource *resource) {
    cudaError_t result = arrays_read_format(&resource->res.linear.desc, texture);
    if (result)
        return result;
    size_t size = resource->res.linear.sizeInBytes;
    size_t width = size / texture->channels / texture->channel_bytes;
    if (width > MOST_LINEAR_TEXELS)
        return refuse(cudaErrorInvalidValue, "a sizeInBytes that a texture cannot have",
                      "It can hold up to 1,073,741,824 texels.");
    texture->is_linear = true;
    texture->dimensions = 1;
    return over_memory(texture, resource->res.linear.devPtr, width, 1, size);
}

static cudaError_t over_rows(SimTexture *texture, const Resource *resource) {
    cudaError_t result = arrays_read_format(&resource->res.pitch2D.desc, texture);
    if (result)
        return result;
    const int *most = simulated.properties.maxTexture2DLinear;
    size_t width = resource->res.pitch2D.width, height = resource->res.pitch2D.height;
    size_t pitch = resource->res.pitch2D.pitchInBytes;
    if (pitch % simulated.properties.texturePitchAlignment)
        return refuse(cudaErrorInvalidValue, "a pitchInBytes that is not a multiple of 32",
                      "Allocate with cudaMallocPitch, and give the pitch that it returns.");
    if (!width || width > (size_t)most[0] || !height || height > (size_t)most[1] ||
        pitch > (size_t)most[2])
        return refuse(
            cudaErrorInvalidValue, "a width, height or pitch that a texture cannot have",
            "The width counts texels. The limits are in maxTexture2DLinear, in cudaDeviceProp.");
    texture->dimensions = 2;
    return over_memory(texture, resource->res.pitch2D.devPtr, width, height, pitch);
}

static cudaError_t over_resource(SimTexture *texture, const Resource *resource) {
    cudaMipmappedArray_t whole = arrays_find_mipmapped(resource->res.mipmap.mipmap);
    switch (resource->resType) {
    case cudaResourceTypeArray: return over_arrays(texture, &resource->res.array.array, 1);
    case cudaResourceTypeMipmappedArray:
        texture->normalised = true; // whatever normalizedCoords says
        return over_arrays(texture, whole ? whole->levels : NULL, whole ? whole->count : 0);
    case cudaResourceTypeLinear: return over_line(texture, resource);
    case cudaResourceTypePitch2D: return over_rows(texture, resource);
    default: return cudaErrorInvalidValue;
    }
}

// ---- How it is read

static cudaError_t check_sampling(const Sampling *how, const SimTexture *texture) {
    bool is_known =
        how->filterMode <= cudaFilterModeLinear && how->mipmapFilterMode <= cudaFilterModeLinear;
    for (unsigned i = 0; i < texture->dimensions; i++)
        is_known &= how->addressMode[i] <= cudaAddressModeBorder;
    if (!is_known)
        return refuse(cudaErrorInvalidValue, "a cudaTextureDesc with a mode that does not exist",
                      "Clear it before you fill it in: cudaTextureDesc how = {};");
    if (how->filterMode == cudaFilterModeLinear && texture->kind != 'f' && !texture->scales)
        return refuse(cudaErrorInvalidFilterSetting, "linear filtering of integers",
                      "Only floats can be blended. Set readMode to cudaReadModeNormalizedFloat, "
                      "which turns integers of 8 or 16 bits into floats from 0 to 1.");
    if (how->readMode == cudaReadModeNormalizedFloat && !texture->scales)
        return refuse(
            cudaErrorInvalidNormSetting,
            "cudaReadModeNormalizedFloat for texels that cannot be normalised",
            "It is for integers of 8 or 16 bits. Read others with cudaReadModeElementType. "
            "For coordinates from 0 to 1, set normalizedCoords.");
    return cudaSuccess;
}

static bool can_scale(const SimTexture *texture) {
    return texture->kind != 'f' && texture->channel_bytes < 4;
}

static cudaError_t read_sampling(const Sampling *how, SimTexture *texture) {
    texture->scales = how->readMode != cudaReadModeElementType && can_scale(texture);
    texture->is_srgb =
        how->sRGB && texture->scales && texture->kind == 'u' && texture->channel_bytes == 1;
    cudaError_t result = check_sampling(how, texture);
    if (result || texture->is_linear)
        return result;
    texture->normalised |= how->normalizedCoords || texture->is_cube;
    texture->filters = how->filterMode == cudaFilterModeLinear;
    texture->filters_levels =
        how->mipmapFilterMode == cudaFilterModeLinear && (texture->kind == 'f' || texture->scales);
    if (how->seamlessCubemap && texture->filters)
        call_unsupported("blending across the edges of a cubemap (seamlessCubemap)");
    for (unsigned i = 0; i < 3; i++) { // tex1D, too, has a y
        bool repeats = how->addressMode[i] == cudaAddressModeWrap ||
                       how->addressMode[i] == cudaAddressModeMirror;
        texture->modes[i] =
            (repeats && !how->normalizedCoords && !texture->is_cube) || how->seamlessCubemap
                ? SIM_CLAMP
                : (SimAddressMode)how->addressMode[i];
    }
    memcpy(texture->border, how->borderColor, sizeof texture->border);
    texture->level_bias = how->mipmapLevelBias;
    texture->least_level = how->minMipmapLevelClamp;
    texture->greatest_level = how->maxMipmapLevelClamp;
    return cudaSuccess;
}

// ---- The calls

cudaError_t textures_create(cudaTextureObject_t *handle, const Resource *resource,
                            const Sampling *how, const struct cudaResourceViewDesc *view,
                            bool scales_if_it_can) {
    if (!handle || !resource)
        return cudaErrorInvalidValue;
    if (!how)
        return cudaErrorInvalidResourceHandle;
    if (view)
        call_unsupported("views of textures (cudaResourceViewDesc)");
    Object object = {.sampling = *how};
    cudaError_t result = over_resource(&object.texture, resource);
    if (scales_if_it_can && can_scale(&object.texture))
        object.sampling.readMode = cudaReadModeNormalizedFloat;
    result = result ? result : read_sampling(&object.sampling, &object.texture);
    return result ? result : add(handle, &object, resource);
}

cudaError_t textures_create_plain(cudaTextureObject_t *handle, const Resource *resource,
                                  const Sampling *how, const struct cudaResourceViewDesc *view) {
    return textures_create(handle, resource, how, view, false);
}

cudaError_t textures_destroy(cudaTextureObject_t handle) {
    return destroy(handle, false);
}

OWN_CALL(cudaCreateSurfaceObject, (cudaSurfaceObject_t * handle, const Resource *resource),
         (handle, resource)) {
    if (!handle || !resource)
        return cudaErrorInvalidValue;
    if (resource->resType != cudaResourceTypeArray)
        return refuse(cudaErrorInvalidValue, "something other than a CUDA array",
                      "Make one with cudaMallocArray and the flag cudaArraySurfaceLoadStore.");
    Object object = {.texture.is_surface = true};
    cudaError_t result = over_resource(&object.texture, resource);
    return result ? result : add(handle, &object, resource);
}

static cudaError_t tell_resource(Resource *resource, const Object *object) {
    if (!resource || !object)
        return cudaErrorInvalidValue;
    memcpy(resource, &object->resource, RESOURCE_BYTES);
    return cudaSuccess;
}

// clang-format off
OWN_CALL_IS(cudaDestroySurfaceObject, (cudaSurfaceObject_t handle), destroy(handle, true))

OWN_CALL_IS(cudaGetTextureObjectResourceDesc, (Resource *resource, cudaTextureObject_t handle),
            tell_resource(resource, find(handle, false)))
OWN_CALL_IS(cudaGetTextureObjectTextureDesc, (Sampling *how, cudaTextureObject_t handle),
            find(handle, false) ? ANSWER(how, find(handle, false)->sampling) : cudaErrorInvalidValue)
OWN_CALL_IS(cudaGetSurfaceObjectResourceDesc, (Resource *resource, cudaSurfaceObject_t handle),
            tell_resource(resource, find(handle, true)))

OWN_CALL_IS(cudaDeviceGetTexture1DLinearMaxWidth,
            (size_t *width, const ChannelFormat *format, int device),
            format && simulated_has_device(device) ? ANSWER(width, MOST_LINEAR_TEXELS)
                                                   : cudaErrorInvalidValue)
// clang-format on
