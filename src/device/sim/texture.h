// Texture and surface objects, as the simulator's caller describes them to it.
#pragma once

#include "device/sim/sim.h"

enum { SIM_MOST_LEVELS = 18, SIM_CUBE_FACES = 6 };

typedef enum { SIM_WRAP, SIM_CLAMP, SIM_MIRROR, SIM_BORDER } SimAddressMode; // in CUDA's order

typedef struct {
    uint64_t address;
    size_t pitch;     // in bytes, from row to row; slices and layers follow without gaps
    uint32_t size[3]; // in texels, each at least 1. The third counts any layers and faces
} SimLevel;

typedef struct {
    bool is_surface;
    bool is_linear; // plain memory, which has no coordinates but an index
    bool is_layered, is_cube;
    unsigned dimensions; // not counting layers or faces
    unsigned channels, channel_bytes;
    char kind; // of a channel: 'u', 's' or 'f'
    unsigned level_count;
    SimLevel levels[SIM_MOST_LEVELS];

    // How a texture is read.
    SimAddressMode modes[3];
    bool normalised; // coordinates run from 0 to 1
    bool scales;     // integers are read as fractions of their greatest value
    bool is_srgb, filters, filters_levels;
    float border[4];
    float level_bias, least_level, greatest_level;
} SimTexture;

// The object whose handle is h is at[h - 1], which is NULL once it has been destroyed.
struct SimTextures {
    const SimTexture *const *at;
    size_t count;
    uint64_t destroyed; // how many have been; nothing else ever changes what a handle means
};
