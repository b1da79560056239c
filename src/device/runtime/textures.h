// Textures and Arrays. A kernel may reach a texture by a handle kept anywhere, so the front keeps a
// list of the Arrays' buffers that textures lie over, and every launch counts as reading them.
#pragma once

#include "device/runtime/state.h"

// All that CUDA 12's form of a cudaResourceDesc has.
enum {
    RESOURCE_BYTES =
        offsetof(struct cudaResourceDesc, res) + sizeof((struct cudaResourceDesc *)0)->res.pitch2D
};

void *textures_buffer(size_t index); // or NULL past the last
void textures_forget_freed(void);
