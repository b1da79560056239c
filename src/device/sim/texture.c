// tex and tld4, and the address that a suld or sust goes to.
//
// Each texel that a fetch blends is read as global memory, so observers see ordinary loads.
#include "device/sim/access.h"
#include "device/sim/lanes/floats.h"
#include "device/sim/sampler.h"

#include <stdio.h>

// ---- Objects

static bool is_misread(const SimTexture *texture, const Op *op) {
    bool wants_floats = op->form->type == T_F32;
    bool is_converted = texture->scales || texture->channel_bytes < 4;
    return is_converted && wants_floats != sampler_gives_floats(texture);
}

// A GPU gives zeros to a fetch of another family than its texture's.
typedef enum { BY_INDEX, FLAT, LAYERED_LINES, VOLUME, CUBE } Family;

static Family family_of(bool by_index, bool is_cube, unsigned dimensions, bool is_layered) {
    return by_index                        ? BY_INDEX
           : is_cube                       ? CUBE
           : dimensions == 3               ? VOLUME
           : dimensions == 1 && is_layered ? LAYERED_LINES
                                           : FLAT;
}

static bool has_other_shape(const SimTexture *texture, unsigned how) {
    return family_of(texture->is_linear, texture->is_cube, texture->dimensions,
                     texture->is_layered) != family_of(how == (FETCH_BY_INDEX | 1),
                                                       how & FETCH_CUBE, how & FETCH_DIMENSIONS,
                                                       how & FETCH_LAYERED);
}

static const char *fetch_for(const SimTexture *texture) {
    static const char *const names[][2] = {{"texCubemap", "texCubemapLayered"},
                                           {"tex1D", "tex1DLayered"},
                                           {"tex2D", "tex2DLayered"},
                                           {"tex3D"}};
    return texture->is_linear
               ? "tex1Dfetch"
               : names[texture->is_cube ? 0 : texture->dimensions][texture->is_layered];
}

// Whether the Op cannot use that object, and if so why.
static bool is_refused(const SimTexture *texture, const Op *op, SimFault *fault) {
    bool is_fetch = op->form->code != OP_SURFACE;
    if (!texture || texture->is_surface == is_fetch)
        *fault = (SimFault){.kind = is_fetch ? SIM_FAULT_NO_TEXTURE : SIM_FAULT_NO_SURFACE};
    else if (is_fetch && has_other_shape(texture, (unsigned)op->offset))
        *fault = (SimFault){.kind = SIM_FAULT_TEXTURE_SHAPE, .text = fetch_for(texture)};
    else if (is_fetch && is_misread(texture, op))
        *fault = (SimFault){.kind = SIM_FAULT_TEXTURE_TYPE};
    else
        return false;
    return true;
}

// Takes from `left` the lanes that name the same object as its first. NULL if they have faulted.
static const SimTexture *take_object(Warp *warp, const Op *op, uint32_t *left, uint32_t *lanes) {
    const struct SimTextures *all = launch_of(warp)->request->textures;
    uint64_t handle = operand_read(warp, op->in[FETCH_IN_OBJECT], first_lane(*left));
    *lanes = 0;
    FOR_EACH_LANE(lane, *left)
        *lanes |= (uint32_t)(operand_read(warp, op->in[FETCH_IN_OBJECT], lane) == handle) << lane;
    *left &= ~*lanes;
    const SimTexture *texture = all && handle - 1 < all->count ? all->at[handle - 1] : NULL;
    SimFault fault = {.kind = SIM_FAULT_UNSUPPORTED, .text = "a GPU's textures and surfaces"};
    if (all && !is_refused(texture, op, &fault))
        return texture;
    fault_raise(warp, op, *lanes, &fault);
    return NULL;
}

static void read_inputs(const Warp *warp, const Op *op, unsigned lane, uint32_t *in) {
    memset(in, 0, FETCH_INPUTS * sizeof *in);
    for (unsigned i = FETCH_IN_LAYER; i < op->in_count; i++)
        in[i] = plane_at(warp, op->in[i].at)[lane];
}

// ---- Textures

typedef struct {
    unsigned count;
    Tap taps[MOST_TAPS];
} Sample;

// Finds every lane's `index`th texel.
static void read_texels(Warp *warp, const Op *op, const SimTexture *texture, uint32_t lanes,
                        unsigned index, unsigned flags, Sample *samples) {
    Access access;
    access.kind = SIM_READ;
    access.size = texture->channels * texture->channel_bytes;
    uint32_t reading = 0;
    FOR_EACH_LANE(lane, lanes) {
        access.address[lane] = index < samples[lane].count ? samples[lane].taps[index].address : 0;
        reading |= (uint32_t)(access.address[lane] != 0) << lane;
    }
    reading = access_resolve(warp, op, reading, &access);
    if (warp->observed)
        access_announce(warp, op, &access,
                        &(SimAccess){.element_size = texture->channel_bytes,
                                     .flags = flags,
                                     .result_used = true});
    FOR_EACH_LANE(lane, reading)
        samples[lane].taps[index].texel = access.memory[lane];
}

static void fetch(Warp *warp, const Op *op, const SimTexture *texture, uint32_t lanes) {
    Sample samples[LANES];
    unsigned how = (unsigned)op->offset, most = 0;
    const Tap *longest = NULL;
    FOR_EACH_LANE(lane, lanes) {
        uint32_t in[FETCH_INPUTS];
        read_inputs(warp, op, lane, in);
        samples[lane].count = sampler_taps(texture, how, in, samples[lane].taps);
        longest = samples[lane].count > most ? samples[lane].taps : longest;
        most = samples[lane].count > most ? samples[lane].count : most;
    }
    for (unsigned i = 0; i < most; i++) {
        bool starts = !i || longest[i].square != longest[i - 1].square;
        read_texels(warp, op, texture, lanes & warp->lanes, i,
                    SIM_TEXEL | (starts ? SIM_SQUARE : 0), samples);
    }
    FOR_EACH_LANE(lane, lanes & warp->lanes) {
        uint32_t result[4];
        texels_blend(texture, how, samples[lane].taps, samples[lane].count, result);
        for (unsigned i = 0; i < op->out_count; i++)
            operand_write(warp, op->out[i], lane, result[i]);
    }
}

const Op *run_texture(Warp *warp, const Op *op) {
    for (uint32_t left = warp->lanes, lanes = 0; left;) {
        const SimTexture *texture = take_object(warp, op, &left, &lanes);
        if (texture)
            fetch(warp, op, texture, lanes);
    }
    return warp_next(warp, op);
}

// ---- Surfaces, whose x counts bytes

static void refuse_place(Warp *warp, const Op *op, unsigned lane, SimFaultKind kind,
                         const int64_t *at, const int64_t *limits) {
    char text[160];
    snprintf(text, sizeof text, "(%lld, %lld, %lld) of a surface of %lld bytes × %lld × %lld",
             (long long)at[0], (long long)at[1], (long long)at[2], (long long)limits[0],
             (long long)limits[1], (long long)limits[2]);
    unsigned size = (unsigned)(op->offset >> FETCH_SIZE_SHIFT);
    fault_raise(warp, op, 1U << lane, &(SimFault){.kind = kind, .size = size, .text = text});
}

// 0 where there is nothing to read or write.
static uint64_t surface_address(Warp *warp, const Op *op, const SimTexture *surface,
                                unsigned lane) {
    const SimLevel *level = &surface->levels[0];
    uint32_t in[FETCH_INPUTS];
    read_inputs(warp, op, lane, in);
    int64_t size = (int64_t)(op->offset >> FETCH_SIZE_SHIFT);
    int64_t at[] = {(int32_t)in[FETCH_IN_X], (int32_t)in[FETCH_IN_X + 1],
                    (int32_t)in[op->offset & FETCH_LAYERED ? FETCH_IN_LAYER : FETCH_IN_X + 2]};
    int64_t limits[] = {(int64_t)level->pitch, level->size[1], level->size[2]};
    if (at[0] % size) {
        refuse_place(warp, op, lane, SIM_FAULT_SURFACE_MISALIGNED, at, limits);
        return 0;
    }
    for (unsigned i = 0; i < 3; i++) {
        int64_t last = i ? limits[i] - 1 : (limits[0] / size - 1) * size;
        if (op->offset & FETCH_CLAMP && last >= 0)
            at[i] = at[i] < 0 ? 0 : at[i] > last ? last : at[i];
        if (at[i] >= 0 && at[i] <= last)
            continue;
        if (!(op->offset & FETCH_ZERO))
            refuse_place(warp, op, lane, SIM_FAULT_OUTSIDE_SURFACE, at, limits);
        return 0;
    }
    return level->address + (uint64_t)((at[2] * limits[1] + at[1]) * limits[0] + at[0]);
}

const Op *run_surface(Warp *warp, const Op *op) {
    for (uint32_t left = warp->lanes, lanes = 0; left;) {
        const SimTexture *surface = take_object(warp, op, &left, &lanes);
        FOR_EACH_LANE(lane, surface ? lanes : 0)
            operand_write(warp, op->out[0], lane, surface_address(warp, op, surface, lane));
    }
    return warp_next(warp, op);
}
