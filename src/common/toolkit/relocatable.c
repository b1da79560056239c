#include "common/toolkit/relocatable.h"

#include "common/base/c_locale.h"
#include "common/base/files.h"
#include "common/base/mem.h"
#include "common/toolkit/packages.h"
#include "common/toolkit/toolkit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Without -rdc, NVRTC declares none of the device's runtime API. A kernel that only calls
// cudaMalloc or cudaMemcpyAsync is most often a mistake, so those are not reason enough.
bool relocatable_is_needed(const char *log, const char *ptx) {
    static const char *const signs[] = {
        "requires separate compilation mode",
        "device-side kernel launch could not be processed",
        "\"cudaStreamTailLaunch\" is undefined",
        "\"cudaStreamFireAndForget\" is undefined",
        "\"cudaStreamCreateWithFlags\" is undefined",
        "\"cudaGraphSetConditional\" is undefined",
    };
    bool is_needed = strstr(ptx, " __cudaCDP") != NULL;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        is_needed |= strstr(log, signs[i]) != NULL;
    return is_needed;
}

bool relocatable_may_help(const char *log, const char *device_code) {
    return strstr(log, "identifier \"cuda") && strstr(device_code, "<<<");
}

// ---- nvJitLink's interface, stated here so that building needs no header of its

typedef struct Linker *Linker;
enum { INPUT_CUBIN = 1, INPUT_LIBRARY = 6 };

typedef int Create(Linker *linker, unsigned option_count, const char **options);
typedef int AddData(Linker linker, int kind, const void *data, size_t size, const char *name);
typedef int AddFile(Linker linker, int kind, const char *path);
typedef int Complete(Linker linker);
typedef int Measure(Linker linker, size_t *size);
typedef int Read(Linker linker, void *bytes);
typedef int Destroy(Linker *linker);
typedef int Version(unsigned *major, unsigned *minor);

// Every release has its functions under names that end in its major version.
static void *function_of(void *library, const char *name) {
    char symbol[64];
    snprintf(symbol, sizeof symbol, "__nvJitLink%s_%d_0", name, toolkit_version() / 1000);
    return dlsym(library, symbol);
}
#define CALL(Type, name, ...) IN_C_LOCALE(((Type *)function_of(library, name))(__VA_ARGS__))

static void fetch(void *library, Linker linker, const char *size_call, const char *read_call,
                  Buf *out) {
    size_t size = 0, start = out->length;
    if (CALL(Measure, size_call, linker, &size) || !size)
        return;
    buf_repeat(out, '\0', size);
    CALL(Read, read_call, linker, out->data + start);
}

static Failure *link_with(void *library, const char *runtime, Buf *cubin, int arch) {
    char target[32];
    snprintf(target, sizeof target, "-arch=sm_%d", arch);
    Linker linker = NULL;
    bool linked =
        !CALL(Create, "Create", &linker, 1, (const char *[]){target}) &&
        !CALL(AddData, "AddData", linker, INPUT_CUBIN, cubin->data, cubin->length, "cell") &&
        !CALL(AddFile, "AddFile", linker, INPUT_LIBRARY, runtime) &&
        !CALL(Complete, "Complete", linker);
    buf_truncate(cubin, 0);
    Failure *failure = NULL;
    if (linked) {
        fetch(library, linker, "GetLinkedCubinSize", "GetLinkedCubin", cubin);
    } else {
        Buf log = {0};
        fetch(library, linker, "GetErrorLogSize", "GetErrorLog", &log);
        failure = failure_new(FAIL_COMPILE_ERROR, NO_PLACE,
                              "the device code could not be linked with %s", runtime);
        failure_note(failure, "%s", buf_text(&log));
        buf_free(&log);
    }
    CALL(Destroy, "Destroy", &linker);
    return failure;
}

// One that was borrowed from another install may be, and cannot read a newer compiler's code.
static bool is_too_old(void *library) {
    Version *version = (Version *)dlsym(library, "nvJitLinkVersion"); // from 12.3
    unsigned major = 0, minor = 0;
    return version && !version(&major, &minor) &&
           (int)(major * 1000 + minor * 10) < toolkit_version();
}

Failure *relocatable_link(Buf *cubin, int arch) {
    void *library = toolkit_open("nvJitLink", RTLD_LAZY | RTLD_LOCAL);
    const char *cudart = toolkit_library_path("cudart");
    if (!library || !cudart || !function_of(library, "Create") || is_too_old(library)) {
        Failure *failure = failure_new(
            FAIL_UNSUPPORTED, NO_PLACE,
            "on a GPU, a launch from device code needs NVIDIA's nvJitLink, as new as the compiler, "
            "and none was found");
        failure_note(failure, "To get it: %s", packages_command("nvjitlink", toolkit_version()));
        return failure;
    }
    char *folder = file_folder_of(cudart), *runtime = mem_printf("%s/libcudadevrt.a", folder);
    Failure *failure = link_with(library, runtime, cubin, arch);
    free(runtime);
    free(folder);
    return failure;
}
