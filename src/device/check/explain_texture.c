// Explanations of a kernel's misuse of a texture or a surface.
#include "device/check/explain.h"

static Failure *explain_no_object(Place place, const char *who, const char *kind,
                                  const char *maker) {
    Failure *failure =
        failure_new(FAIL_BAD_POINTER, place, "%s used a %s object that does not exist", who, kind);
    failure_note(failure,
                 "Fix: give the kernel the handle that %s made, and check that call's result. "
                 "Destroy the object only after its last launch.",
                 maker);
    return failure;
}

static Failure *explain_shape(const SimFault *fault, Place place, const char *who) {
    Failure *failure = failure_new(FAIL_BAD_POINTER, place,
                                   "%s read a texture with a fetch for another shape", who);
    failure_note(failure,
                 "Why: a GPU would give zeros. Only linear memory is read by an index, and "
                 "only a CUDA array or pitched memory by coordinates.");
    failure_note(failure, "Fix: read this one with %s.", fault->text);
    return failure;
}

static Failure *explain_type(const SimFault *fault, Place place, const char *who) {
    bool as_floats = strstr(fault->stack->site->opcode, ".v4.f32") != NULL;
    Failure *failure =
        failure_new(FAIL_BAD_POINTER, place, "%s read %s from a texture that gives %s", who,
                    as_floats ? "floats" : "integers", as_floats ? "integers" : "floats");
    failure_note(failure, "Why: the type in tex2D<...> converts nothing, so on a GPU the bits of "
                          "one would be taken for the other.");
    failure_note(failure, "Fix: with cudaReadModeElementType, name the texels' own type. With "
                          "cudaReadModeNormalizedFloat, or texels that are halves, name float.");
    return failure;
}

static Failure *explain_place(const SimFault *fault, Place place, const char *who) {
    bool is_outside = fault->kind == SIM_FAULT_OUTSIDE_SURFACE;
    Failure *failure = failure_new(is_outside ? FAIL_OUT_OF_BOUNDS : FAIL_MISALIGNED, place,
                                   "%s reached for %s", who, fault->text);
    failure_note(failure,
                 is_outside
                     ? "Fix: test the coordinates first, or pass cudaBoundaryModeClamp or "
                       "cudaBoundaryModeZero. A surface's x counts bytes, here %u to an element."
                     : "Fix: a surface's x counts bytes, so multiply the column by %u, the size of "
                       "an element.",
                 fault->size);
    return failure;
}

Failure *explain_texture(const SimFault *fault, Place place, const char *who) {
    Failure *failure = fault->kind == SIM_FAULT_NO_TEXTURE
                           ? explain_no_object(place, who, "texture", "cudaCreateTextureObject")
                       : fault->kind == SIM_FAULT_NO_SURFACE
                           ? explain_no_object(place, who, "surface", "cudaCreateSurfaceObject")
                       : fault->kind == SIM_FAULT_TEXTURE_SHAPE ? explain_shape(fault, place, who)
                       : fault->kind == SIM_FAULT_TEXTURE_TYPE  ? explain_type(fault, place, who)
                                                                : explain_place(fault, place, who);
    explain_others(failure, fault->thread_count, fault->count_is_partial);
    return failure;
}
