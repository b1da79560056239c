#include "common/toolkit/nvrtc.h"

#include "common/base/c_locale.h"
#include "common/base/embedded.h"
#include "common/base/mem.h"
#include "common/base/text.h"
#include "common/toolkit/relocatable.h"
#include "common/toolkit/shipped.h"
#include "common/toolkit/toolkit.h"

#include <dlfcn.h>
#include <stdlib.h>

// NVRTC's interface, which is small and stable enough to state here rather than need its header.
typedef struct Program *Program;
typedef int SizeCall(Program program, size_t *size);
typedef int ReadCall(Program program, char *bytes);

static struct {
    int (*version)(int *major, int *minor);
    int (*create)(Program *program, const char *text, const char *name, int header_count,
                  const char *const *headers, const char *const *header_names);
    int (*add_expression)(Program program, const char *expression);
    int (*compile)(Program program, int option_count, const char *const *options);
    int (*destroy)(Program *program);
    void *library;
    int release; // 1300 for 13.0
} nvrtc;

typedef VEC(const char *) Strings;

bool nvrtc_version(int *major, int *minor) {
    if (!nvrtc.library && (nvrtc.library = toolkit_open("nvrtc", RTLD_LAZY))) {
        *(void **)&nvrtc.version = dlsym(nvrtc.library, "nvrtcVersion");
        *(void **)&nvrtc.create = dlsym(nvrtc.library, "nvrtcCreateProgram");
        *(void **)&nvrtc.add_expression = dlsym(nvrtc.library, "nvrtcAddNameExpression");
        *(void **)&nvrtc.compile = dlsym(nvrtc.library, "nvrtcCompileProgram");
        *(void **)&nvrtc.destroy = dlsym(nvrtc.library, "nvrtcDestroyProgram");
    }
    if (!nvrtc.version || nvrtc.version(major, minor) != 0)
        return false;
    nvrtc.release = *major * 100 + *minor;
    return true;
}

bool nvrtc_cached(const DeviceSource *source, DeviceCode *code) {
    *code = (DeviceCode){0};
    Buf all = {0};
    shipped_identify(&all);
    shipped_identify_file(&all, toolkit_library_path("nvrtc"));
    buf_printf(&all, "%d %d\n", source->arch, source->machine_code);
    for (const char *const *flag = source->flags; flag && *flag; flag++)
        buf_printf(&all, "flag %s\n", *flag);
    for (const char *const *name = source->expressions; name && *name; name++)
        buf_printf(&all, "instance %s\n", *name);
    buf_puts(&all, source->text);
    code->key = cache_key(all.data, all.length);
    buf_free(&all);
    code->compiled = cache_get(code->key, (Buf *[]){&code->ptx, &code->cubin, &code->log}, 3);
    return code->compiled;
}

// Our headers go to NVRTC from memory, each under the path by which it is included.
static void list_headers(Strings *texts, Strings *names) {
    static const char *const roots[] = {"kernels/include/", "kernels/compat/", "kernels/"};
    size_t count = 0;
    const EmbeddedFile *files = embedded_files(&count);
    for (size_t i = 0; i < count; i++) {
        size_t root = 0;
        while (root < COUNT_OF(roots) && !text_starts(files[i].path, roots[root]))
            root++;
        if (root < COUNT_OF(roots)) {
            VEC_PUSH(texts, files[i].data);
            VEC_PUSH(names, files[i].path + strlen(roots[root]));
        }
    }
}

// What one run of NVRTC is to make.
typedef struct {
    bool ptx, machine_code, relocatable;
} Goal;

static Strings list_options(Arena *arena, const DeviceSource *source, Goal goal) {
    Strings options = {0};
    VEC_PUSH(&options, arena_printf(arena, "-arch=%s_%d", goal.machine_code ? "sm" : "compute",
                                    source->arch));
    bool has_lines = false;
    for (const char *const *flag = source->flags; flag && *flag; flag++)
        has_lines |= text_equal(*flag, "-G");
    if (goal.ptx && !has_lines)
        VEC_PUSH(&options, "-lineinfo");
    if (goal.relocatable)
        VEC_PUSH(&options, "-rdc=true");
    VEC_PUSH(&options, "-device-int128");
    // Unused names (a unit holds only part of a cell), and redefined macros (the host says so).
    VEC_PUSH(&options, "-diag-suppress=47,177,550");
    if (nvrtc.release >= 1209) // its own cache would load the driver
        VEC_PUSH(&options, "-no-cache");
    for (const char *const *folder = toolkit_include_folders(); *folder; folder++)
        VEC_PUSH(&options, arena_printf(arena, "-I%s", *folder));
    for (const char *const *flag = source->flags; flag && *flag; flag++) {
        bool precompile = text_equal(*flag, "-pch");
        if ((text_equal(*flag, "-minimal") && (nvrtc.release < 1204 || goal.relocatable)) ||
            (precompile && (nvrtc.release < 1208 || !getenv("WARPBOOK_SCRATCH"))))
            continue;
        VEC_PUSH(&options, *flag);
        if (precompile)
            VEC_PUSH(&options, arena_printf(arena, "-pch-dir=%s", getenv("WARPBOOK_SCRATCH")));
    }
    return options;
}

static void fetch(Program program, const char *size_call, const char *read_call, bool is_text,
                  Buf *out) {
    size_t size = 0;
    if (((SizeCall *)dlsym(nvrtc.library, size_call))(program, &size) != 0 || !size)
        return;
    buf_truncate(out, 0);
    buf_repeat(out, '\0', size);
    ((ReadCall *)dlsym(nvrtc.library, read_call))(program, out->data);
    buf_truncate(out, size - is_text);
}

static void add_register_cap(const char *const *flags, Buf *ptx) {
    for (; flags && *flags; flags++)
        if (strstr(*flags, "-maxrregcount="))
            buf_printf(ptx, PTX_REGISTER_CAP "%s\n", strchr(*flags, '=') + 1);
}

static void compile(const DeviceSource *source, Goal goal, DeviceCode *code) {
    Arena arena = {0};
    Strings texts = {0}, names = {0}, options = list_options(&arena, source, goal);
    list_headers(&texts, &names);
    Program program = NULL;
    code->compiled = false;
    if (nvrtc.create(&program, source->text, "<generated>", (int)texts.count, texts.at, names.at) ==
        0) {
        for (const char *const *name = source->expressions; name && *name; name++)
            nvrtc.add_expression(program, *name);
        code->compiled = IN_C_LOCALE(nvrtc.compile(program, (int)options.count, options.at)) == 0;
        buf_truncate(&code->log, 0);
        fetch(program, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog", true, &code->log);
    }
    if (code->compiled && goal.ptx) {
        fetch(program, "nvrtcGetPTXSize", "nvrtcGetPTX", true, &code->ptx);
        add_register_cap(source->flags, &code->ptx);
    }
    if (code->compiled && goal.machine_code)
        fetch(program, "nvrtcGetCUBINSize", "nvrtcGetCUBIN", false, &code->cubin);
    if (program)
        nvrtc.destroy(&program);
    free(texts.at);
    free(names.at);
    free(options.at);
    arena_free(&arena);
}

Failure *nvrtc_compile(const DeviceSource *source, DeviceCode *code) {
    if (nvrtc_cached(source, code))
        return NULL;
    int major = 0, minor = 0;
    if (!nvrtc_version(&major, &minor))
        return failure_new(FAIL_UNSUPPORTED, NO_PLACE,
                           "NVRTC, NVIDIA's compiler library, was not found; "
                           "`warpbook doctor` says how to get it");
    // Before 12.2, the assembler can crash on the line numbers of inlined code. Only the PTX needs
    // them, so the machine code is then made separately.
    bool separately = source->machine_code && nvrtc.release < 1202;
    Goal goal = {.ptx = true, .machine_code = source->machine_code && !separately};
    compile(source, goal, code);
    goal.relocatable = relocatable_is_needed(buf_text(&code->log), buf_text(&code->ptx)) ||
                       relocatable_may_help(buf_text(&code->log), source->text);
    if (goal.relocatable)
        compile(source, goal, code);
    if (code->compiled && separately)
        compile(source, (Goal){.machine_code = true, .relocatable = goal.relocatable}, code);
    Failure *failure = NULL;
    if (code->compiled && goal.relocatable && source->machine_code)
        failure = relocatable_link(&code->cubin, source->arch);
    code->compiled &= !failure;
    if (code->compiled)
        cache_put(code->key, (Buf *[]){&code->ptx, &code->cubin, &code->log}, 3);
    return failure;
}

void nvrtc_code_free(DeviceCode *code) {
    buf_free(&code->ptx);
    buf_free(&code->cubin);
    buf_free(&code->log);
}
