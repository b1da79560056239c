// How large textures and surfaces may be under compute capability 8.0.
#include "common/base/mem.h"
#include "device/simulated/arrays.h"

#define LIMIT(attribute, field, value)                                                             \
    { offsetof(DeviceProperties, max##field), cudaDevAttrMax##attribute, value }

static const struct {
    size_t offset;
    enum cudaDeviceAttr attribute;
    int value;
} limits[] = {
    LIMIT(Texture1DWidth, Texture1D, 131072),
    LIMIT(Texture2DWidth, Texture2D[0], 131072),
    LIMIT(Texture2DHeight, Texture2D[1], 65536),
    LIMIT(Texture3DWidth, Texture3D[0], 16384),
    LIMIT(Texture3DHeight, Texture3D[1], 16384),
    LIMIT(Texture3DDepth, Texture3D[2], 16384),
    LIMIT(Texture1DLayeredWidth, Texture1DLayered[0], 32768),
    LIMIT(Texture1DLayeredLayers, Texture1DLayered[1], 2048),
    LIMIT(Texture2DLayeredWidth, Texture2DLayered[0], 32768),
    LIMIT(Texture2DLayeredHeight, Texture2DLayered[1], 32768),
    LIMIT(Texture2DLayeredLayers, Texture2DLayered[2], 2048),
    LIMIT(TextureCubemapWidth, TextureCubemap, 32768),
    LIMIT(TextureCubemapLayeredWidth, TextureCubemapLayered[0], 32768),
    LIMIT(TextureCubemapLayeredLayers, TextureCubemapLayered[1], 2046),
    LIMIT(Surface1DWidth, Surface1D, 32768),
    LIMIT(Surface2DWidth, Surface2D[0], 131072),
    LIMIT(Surface2DHeight, Surface2D[1], 65536),
    LIMIT(Surface3DWidth, Surface3D[0], 16384),
    LIMIT(Surface3DHeight, Surface3D[1], 16384),
    LIMIT(Surface3DDepth, Surface3D[2], 16384),
    LIMIT(Surface1DLayeredWidth, Surface1DLayered[0], 32768),
    LIMIT(Surface1DLayeredLayers, Surface1DLayered[1], 2048),
    LIMIT(Surface2DLayeredWidth, Surface2DLayered[0], 32768),
    LIMIT(Surface2DLayeredHeight, Surface2DLayered[1], 32768),
    LIMIT(Surface2DLayeredLayers, Surface2DLayered[2], 2048),
    LIMIT(SurfaceCubemapWidth, SurfaceCubemap, 32768),
    LIMIT(SurfaceCubemapLayeredWidth, SurfaceCubemapLayered[0], 32768),
    LIMIT(SurfaceCubemapLayeredLayers, SurfaceCubemapLayered[1], 2046),
    LIMIT(Texture1DMipmappedWidth, Texture1DMipmap, 32768),
    LIMIT(Texture2DMipmappedWidth, Texture2DMipmap[0], 32768),
    LIMIT(Texture2DMipmappedHeight, Texture2DMipmap[1], 32768),
    LIMIT(Texture2DGatherWidth, Texture2DGather[0], 32768),
    LIMIT(Texture2DGatherHeight, Texture2DGather[1], 32768),
    LIMIT(Texture2DLinearWidth, Texture2DLinear[0], 131072),
    LIMIT(Texture2DLinearHeight, Texture2DLinear[1], 65000),
    LIMIT(Texture2DLinearPitch, Texture2DLinear[2], 2097120),
    LIMIT(Texture3DWidthAlt, Texture3DAlt[0], 8192),
    LIMIT(Texture3DHeightAlt, Texture3DAlt[1], 8192),
    LIMIT(Texture3DDepthAlt, Texture3DAlt[2], 32768),
};

void texture_limits_fill(DeviceProperties *properties) {
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        memcpy((char *)properties + limits[i].offset, &limits[i].value, sizeof(int));
}

size_t texture_limits_attribute(enum cudaDeviceAttr attribute) {
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].attribute == attribute)
            return (size_t)limits[i].value;
    return attribute == cudaDevAttrMaxTexture1DLinearWidth ? 1 << 28 : 0;
}
