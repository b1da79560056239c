// The API calls that make and destroy texture objects, which may lie over an Array.
#include "common/base/mem.h"
#include "device/runtime/calls.h"
#include "device/runtime/memory.h"
#include "device/runtime/textures.h"

typedef struct cudaResourceDesc Resource;

typedef struct {
    cudaTextureObject_t handle;
    void *buffer;
} OverArray;

static VEC(OverArray) over_arrays;

void *textures_buffer(size_t index) {
    return index < over_arrays.count ? over_arrays.at[index].buffer : NULL;
}

void textures_forget_freed(void) {
    for (size_t i = over_arrays.count; i-- > 0;)
        if (!allocations_find(over_arrays.at[i].buffer))
            VEC_REMOVE(&over_arrays, i);
}

static void note_texture(cudaTextureObject_t handle, const void *memory) {
    const Allocation *allocation = allocations_find(memory);
    if (!allocation || !allocation->own || !rt.hooks.before_launch)
        return;
    RtUse use = {.device = rt_pointer(allocation->address), .kept = true};
    VEC_PUSH(&over_arrays, (OverArray){handle, use.device});
    rt.hooks.before_launch(&use, 1);
    rt.hooks.after_launch(&use, 1);
}

static cudaError_t create(cudaTextureObject_t *handle, const Resource *given,
                          const struct cudaTextureDesc *how,
                          const struct cudaResourceViewDesc *view) {
    Resource over = {0};
    if (given)
        memcpy(&over, given, RESOURCE_BYTES);
    void **memory = over.resType == cudaResourceTypeLinear    ? &over.res.linear.devPtr
                    : over.resType == cudaResourceTypePitch2D ? &over.res.pitch2D.devPtr
                                                              : NULL;
    bool is_mirror = memory && memory_behind_mirror(*memory) != *memory;
    if (is_mirror)
        *memory = memory_behind_mirror(*memory);
    cudaError_t result =
        DEVICE_OWN(cudaCreateTextureObject)(handle, is_mirror ? &over : given, how, view);
    if (!result && memory)
        note_texture(*handle, *memory);
    return result;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *pTexObject, const Resource *pResDesc,
                                    const struct cudaTextureDesc *pTexDesc,
                                    const struct cudaResourceViewDesc *pResViewDesc) {
    return CALL(create(pTexObject, pResDesc, pTexDesc, pResViewDesc));
}

static cudaError_t destroy(cudaTextureObject_t handle) {
    for (size_t i = over_arrays.count; i-- > 0;)
        if (over_arrays.at[i].handle == handle)
            VEC_REMOVE(&over_arrays, i);
    return DEVICE_OWN(cudaDestroyTextureObject)(handle);
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texObject) {
    return CALL(destroy(texObject));
}
