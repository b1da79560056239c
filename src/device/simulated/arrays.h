// CUDA arrays, and the textures and surfaces over them.
//
// A GPU keeps an array's texels in tiles, in an order that it does not tell. Here they are rows of
// ordinary device memory with no gaps, so copies, checkers and counters need know nothing new.
#pragma once

#include "device/runtime/api.h"
#include "device/sim/texture.h"

typedef struct cudaChannelFormatDesc ChannelFormat;

struct cudaArray {
    ChannelFormat format;
    char *memory; // not first, or a cudaArray_t would look like the address of a device pointer
    struct cudaExtent extent; // as the user gave it, with 0 for a dimension that it lacks
    unsigned flags;
    SimLevel level;
    int device;
    bool is_level; // of a mipmapped array, which frees it
};

struct cudaMipmappedArray {
    unsigned count;
    cudaArray_t levels[SIM_MOST_LEVELS];
};

// These give NULL unless the handle is that of a live one.
cudaArray_t arrays_find(cudaArray_const_t handle);
cudaMipmappedArray_t arrays_find_mipmapped(cudaMipmappedArray_const_t handle);

// Sets the texture's channels. If no texel can have that format, explains and returns the error.
cudaError_t arrays_read_format(const ChannelFormat *format, SimTexture *texture);

// Rewrites a copy that names arrays in terms of their memory (array_copies.c).
cudaError_t arrays_flatten_copy(struct cudaMemcpy3DParms *box);

void arrays_reset(void); // forgets the current device's, whose memory is freed elsewhere

// ---- textures.c

const SimTextures *textures_all(void);
void textures_reset(void);

__typeof__(cudaCreateTextureObject) textures_create_plain;
__typeof__(cudaDestroyTextureObject) textures_destroy;

// The driver API normalises whichever texels it can, unless it is told not to.
cudaError_t textures_create(cudaTextureObject_t *handle, const struct cudaResourceDesc *resource,
                            const struct cudaTextureDesc *how,
                            const struct cudaResourceViewDesc *view, bool scales_if_it_can);

// ---- texture_limits.c

void texture_limits_fill(DeviceProperties *properties);
size_t texture_limits_attribute(enum cudaDeviceAttr attribute); // 0 for any of another kind
