#include "device/simulated/arrays.h"

#include "device/check/check.h"
#include "device/runtime/memory.h"
#include "device/simulated/own_calls.h"
#include "device/simulated/parts.h"

#include <stdlib.h>

typedef struct cudaExtent Shape;

static struct {
    Ordered plain, mipmapped; // by their handles
} arrays;

cudaArray_t arrays_find(cudaArray_const_t handle) {
    return ordered_get(&arrays.plain, (uintptr_t)handle);
}

cudaMipmappedArray_t arrays_find_mipmapped(cudaMipmappedArray_const_t handle) {
    return ordered_get(&arrays.mipmapped, (uintptr_t)handle);
}

// ---- Formats and shapes

ChannelFormat simulated_cudaCreateChannelDesc(int x, int y, int z, int w,
                                              enum cudaChannelFormatKind kind) {
    return (ChannelFormat){x, y, z, w, kind};
}

cudaError_t arrays_read_format(const ChannelFormat *format, SimTexture *texture) {
    if (!format)
        return cudaErrorInvalidValue;
    if (format->f > cudaChannelFormatKindNone)
        call_unsupported("compressed, video and normalised formats of texel");
    int bits = format->x;
    unsigned channels = format->z || format->w ? 4 : format->y ? 2 : 1;
    bool are_equal = (channels < 2 || format->y == bits) &&
                     (channels < 4 || (format->z == bits && format->w == bits));
    bool has_size =
        bits == 32 || bits == 16 || (bits == 8 && format->f != cudaChannelFormatKindFloat);
    if (are_equal && has_size && format->f != cudaChannelFormatKindNone) {
        texture->channels = channels;
        texture->channel_bytes = (unsigned)bits / 8;
        texture->kind = "suf"[format->f];
        return cudaSuccess;
    }
    Failure *failure = call_failure("was given a format that no texel can have");
    failure_note(failure, "A texel is 1, 2 or 4 equal channels of 8, 16 or 32 bits. Keep a colour "
                          "in a uchar4 or a float4, and a double in an int2.");
    call_mistake(cudaErrorInvalidChannelDescriptor, failure);
    return cudaErrorInvalidChannelDescriptor;
}

static bool is_within(Shape extent, const int *most, size_t count) {
    size_t lengths[] = {extent.width, extent.height, extent.depth};
    for (size_t i = 0; i < 3; i++)
        if (i < count ? !lengths[i] || lengths[i] > (size_t)most[i] : lengths[i])
            return false;
    return true;
}

static bool is_possible(Shape extent, unsigned flags) {
    const DeviceProperties *p = &simulated.properties;
    if (flags & cudaArrayTextureGather)
        return !(flags & (cudaArrayLayered | cudaArrayCubemap)) &&
               is_within(extent, p->maxTexture2DGather, 2);
    if (flags & cudaArrayCubemap)
        return extent.width == extent.height && extent.depth % SIM_CUBE_FACES == 0 &&
               (flags & cudaArrayLayered || extent.depth == SIM_CUBE_FACES) &&
               is_within(extent, p->maxTexture2DLayered, 3);
    if (flags & cudaArrayLayered && !extent.height)
        return is_within((Shape){extent.width, extent.depth, 0}, p->maxTexture1DLayered, 2);
    if (flags & cudaArrayLayered)
        return is_within(extent, p->maxTexture2DLayered, 3);
    const int *line = flags & cudaArraySurfaceLoadStore ? &p->maxSurface1D : &p->maxTexture1D;
    return is_within(extent, line, 1) || is_within(extent, p->maxTexture2D, 2) ||
           is_within(extent, p->maxTexture3D, 3) || is_within(extent, p->maxTexture3DAlt, 3);
}

static cudaError_t refuse_shape(Shape extent) {
    Failure *failure = call_failure("cannot make an array of %zu × %zu × %zu with those flags",
                                    extent.width, extent.height, extent.depth);
    failure_note(failure, "Its size counts texels, not bytes. The limits are maxTexture2D and its "
                          "like, in cudaDeviceProp. A cubemap has 6 square faces.");
    call_mistake(cudaErrorInvalidValue, failure);
    return cudaErrorInvalidValue;
}

// ---- Arrays

static uint32_t at_least_1(size_t length) {
    return length ? (uint32_t)length : 1;
}

static cudaError_t create(cudaArray_t *array, const ChannelFormat *format, Shape extent,
                          unsigned flags) {
    unsigned known =
        cudaArrayLayered | cudaArraySurfaceLoadStore | cudaArrayCubemap | cudaArrayTextureGather;
    SimTexture texel = {0};
    if (flags & (cudaArraySparse | cudaArrayDeferredMapping))
        call_unsupported("sparse arrays");
    cudaError_t result =
        array && !(flags & ~known) ? arrays_read_format(format, &texel) : cudaErrorInvalidValue;
    if (result || !is_possible(extent, flags))
        return result ? result : refuse_shape(extent);
    SimLevel level = {
        0,
        extent.width * texel.channels * texel.channel_bytes,
        {(uint32_t)extent.width, at_least_1(extent.height), at_least_1(extent.depth)}};
    void *memory = NULL;
    if ((result = memory_allocate(&memory, level.pitch * level.size[1] * level.size[2])))
        return result;
    level.address = (uintptr_t)memory;
    const char *name = allocations_name(allocations_find(memory));
    check_describe(sim_find(simulated.sim, level.address), name ? name : "a CUDA array", NULL,
                   texel.channels * texel.channel_bytes);
    *array = mem_alloc(sizeof **array);
    **array = (struct cudaArray){*format, memory, extent, flags, level, rt_device, false};
    ordered_put(&arrays.plain, (uintptr_t)*array, *array);
    return cudaSuccess;
}

static void forget(cudaArray_t array) {
    ordered_remove(&arrays.plain, (uintptr_t)array);
    free(array);
}

static cudaError_t destroy(cudaArray_t array) {
    cudaError_t result = memory_free(array->memory);
    if (!result)
        forget(array);
    return result;
}

OWN_CALL_IS(cudaMalloc3DArray,
            (cudaArray_t * array, const ChannelFormat *format, Shape extent, unsigned flags),
            create(array, format, extent, flags))

OWN_CALL_IS(cudaMallocArray,
            (cudaArray_t * array, const ChannelFormat *format, size_t width, size_t height,
             unsigned flags),
            create(array, format, (Shape){width, height, 0}, flags))

OWN_CALL(cudaFreeArray, (cudaArray_t array), (array)) {
    if (!array)
        return cudaSuccess;
    if (arrays_find(array))
        return array->is_level ? cudaSuccess : destroy(array);
    return call_mistake(cudaErrorInvalidValue,
                        call_failure("was given an array that is already freed, or that "
                                     "cudaMallocArray did not make"));
}

OWN_CALL(cudaArrayGetInfo,
         (ChannelFormat * format, Shape *extent, unsigned *flags, cudaArray_t array),
         (format, extent, flags, array)) {
    if (!arrays_find(array))
        return cudaErrorInvalidResourceHandle;
    (void)ANSWER(format, array->format);
    (void)ANSWER(extent, array->extent);
    (void)ANSWER(flags, array->flags);
    return cudaSuccess;
}

OWN_CALL_IS(cudaGetChannelDesc, (ChannelFormat * format, cudaArray_const_t array),
            arrays_find(array) ? ANSWER(format, array->format) : cudaErrorInvalidResourceHandle)

// ---- Mipmapped arrays, in which each level is half the size of the last

static size_t halved(size_t length) {
    return length > 1 ? length / 2 : length;
}

OWN_CALL(cudaMallocMipmappedArray,
         (cudaMipmappedArray_t * handle, const ChannelFormat *format, Shape extent, unsigned count,
          unsigned flags),
         (handle, format, extent, count, flags)) {
    struct cudaMipmappedArray made = {0};
    bool has_layers = flags & (cudaArrayLayered | cudaArrayCubemap), is_last = false;
    cudaError_t result = handle ? cudaSuccess : cudaErrorInvalidValue;
    const int *most = simulated.properties.maxTexture2DMipmap;
    if (!result && (extent.width > (size_t)most[0] || extent.height > (size_t)most[1]))
        return refuse_shape(extent);
    while (!result && !is_last) {
        if ((result = create(&made.levels[made.count], format, extent, flags)))
            break;
        made.levels[made.count++]->is_level = true;
        is_last = made.count >= count ||
                  (extent.width <= 1 && extent.height <= 1 && (has_layers || extent.depth <= 1));
        extent = (Shape){halved(extent.width), halved(extent.height),
                         has_layers ? extent.depth : halved(extent.depth)};
    }
    while (result && made.count)
        destroy(made.levels[--made.count]);
    if (!result) {
        *handle = memcpy(mem_alloc(sizeof made), &made, sizeof made);
        ordered_put(&arrays.mipmapped, (uintptr_t)*handle, *handle);
    }
    return result;
}

OWN_CALL(cudaGetMipmappedArrayLevel,
         (cudaArray_t * array, cudaMipmappedArray_const_t whole, unsigned level),
         (array, whole, level)) {
    if (!arrays_find_mipmapped(whole))
        return cudaErrorInvalidResourceHandle;
    return level < whole->count ? ANSWER(array, whole->levels[level]) : cudaErrorInvalidValue;
}

static void forget_mipmapped(cudaMipmappedArray_t whole) {
    ordered_remove(&arrays.mipmapped, (uintptr_t)whole);
    free(whole);
}

OWN_CALL(cudaFreeMipmappedArray, (cudaMipmappedArray_t whole), (whole)) {
    if (!arrays_find_mipmapped(whole))
        return whole ? cudaErrorInvalidValue : cudaSuccess;
    cudaError_t result = simulated_check_captures();
    for (unsigned i = 0; !result && i < whole->count; i++)
        destroy(whole->levels[i]);
    if (!result)
        forget_mipmapped(whole);
    return result;
}

void arrays_reset(void) {
    for (size_t i = arrays.mipmapped.count; i-- > 0;) {
        cudaMipmappedArray_t whole = ordered_at(&arrays.mipmapped, i);
        if (whole->levels[0]->device == rt_device)
            forget_mipmapped(whole);
    }
    for (size_t i = arrays.plain.count; i-- > 0;) {
        cudaArray_t array = ordered_at(&arrays.plain, i);
        if (array->device == rt_device)
            forget(array);
    }
}
