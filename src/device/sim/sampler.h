// Which texels a fetch from a texture reads, and what it makes of them.
#pragma once

#include "device/sim/texture.h"

// What a texture or surface instruction says beyond its operands: the `offset` of its Op.
enum {
    FETCH_DIMENSIONS = 3, // a mask: how many coordinates it has
    FETCH_LAYERED = 1 << 2,
    FETCH_CUBE = 1 << 3,
    FETCH_BY_INDEX = 1 << 4, // its coordinates are integers
    FETCH_LEVEL = 1 << 5,
    FETCH_GRADIENTS = 1 << 6,
    FETCH_GATHER = 1 << 7,
    FETCH_CLAMP = 1 << 8, // these two say what a surface does outside; with neither it traps
    FETCH_ZERO = 1 << 9,
    FETCH_CHANNEL_SHIFT = 10, // two bits: the channel that is gathered
    FETCH_SIZE_SHIFT = 12,    // the rest: how many bytes of a surface each lane moves
};

// The inputs of such an Op. Those that the instruction lacks are 0 or left off.
enum {
    FETCH_IN_OBJECT,
    FETCH_IN_LAYER,
    FETCH_IN_X,
    FETCH_IN_LEVEL = FETCH_IN_X + 3, // or two gradients, of three numbers each
    FETCH_INPUTS = FETCH_IN_LEVEL + 6,
};

enum {
    MOST_TAPS = 16, // the corners of a cube, in each of two levels
    WHOLE_WEIGHT = 256,
};

// A texel, and its part in the result.
typedef struct {
    uint64_t address;           // 0 for the border
    const unsigned char *texel; // once it has been read; NULL for the border
    unsigned weight;
    unsigned square; // the same for neighbours in one slice of one level, which are blended first
} Tap;

// `in` has the bits of one lane's inputs. Returns how many taps there are.
unsigned sampler_taps(const SimTexture *texture, unsigned how, const uint32_t *in, Tap *taps);

// The four words that the kernel gets (texels.c).
void texels_blend(const SimTexture *texture, unsigned how, const Tap *taps, unsigned count,
                  uint32_t result[4]);

static inline bool sampler_gives_floats(const SimTexture *texture) {
    return texture->kind == 'f' || texture->scales;
}

struct Warp;
struct Op;
const struct Op *run_texture(struct Warp *warp, const struct Op *op); // texture.c
const struct Op *run_surface(struct Warp *warp, const struct Op *op);
