#include "notebook/compile/nvcc.h"

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/toolkit/cache.h"
#include "common/toolkit/nvcc_options.h"
#include "common/toolkit/relocatable.h"
#include "common/toolkit/shipped.h"
#include "common/toolkit/tool.h"
#include "common/toolkit/toolkit.h"
#include "notebook/compile/flags.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 512 << 20 };

// There is never a libcudart: the worker is that. The PTX stays readable, for the simulator and for
// explanations. host.c gives the reasons for the host compiler's options.
static const char fixed_flags[] =
    "-shared --no-compress -lineinfo --extended-lambda --expt-relaxed-constexpr "
    "-Wno-deprecated-gpu-targets -Xcompiler -fPIC,-gdwarf-4,-g1,-fno-gnu-unique,-U_FORTIFY_SOURCE "
    "-Xcompiler -fno-crossjumping,-fno-tree-tail-merge,-fno-partial-inlining,-fno-ipa-ra "
    "-Xlinker -Bsymbolic,-z,norelro -I. -include stdio.h -include assert.h -include "
    "warpbook/legacy.h";

// The other files' headers are not scanned, so everything beside them counts.
static void identify_folder_of(Buf *out, const char *path) {
    char *folder = file_folder_of(path);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *ending = strrchr(entries[i]->d_name, '.');
        char *file = mem_printf("%s/%s", folder, entries[i]->d_name);
        if (ending && text_among(ending, strlen(ending), ".cu .cuh .h .hpp .c .cpp .cc .inl"))
            file_read(file, MAX_FILE_BYTES, out);
        free(file);
        free(entries[i]);
    }
    free(entries);
    free(folder);
}

static CacheKey key_of(const NvccSource *source) {
    Buf all = {0};
    shipped_identify(&all);
    shipped_identify_file(&all, toolkit_nvcc());
    buf_printf(&all, "%s %d %d\n", fixed_flags, source->arch, source->machine_code);
    for (const char *const *flag = source->flags; flag && *flag; flag++) {
        buf_printf(&all, "%s\n", *flag);
        if (**flag != '-') // another source file or a library
            file_read(*flag, MAX_FILE_BYTES, &all);
        if (text_starts(*flag, "-I") && source->more_files && *source->more_files) {
            char *inside = mem_printf("%s/.", *flag + 2);
            identify_folder_of(&all, inside);
            free(inside);
        }
    }
    for (const char *const *file = source->more_files; file && *file; file++) {
        buf_printf(&all, "%s\n", *file);
        identify_folder_of(&all, *file);
    }
    buf_puts(&all, source->text);
    CacheKey key = cache_key(all.data, all.length);
    buf_free(&all);
    return key;
}

bool nvcc_cached(const NvccSource *source, HostCode *code) {
    *code = (HostCode){0};
    code->compiled = cache_get(key_of(source), (Buf *[]){&code->object, &code->log}, 2);
    return code->compiled;
}

// Told that there is no libcudart, nvcc would not link the device code. So it is given an empty
// one.
static void add_device_link(Arena *arena, Command *command, const char *folder) {
    static const char archive[] = "!<arch>\n";
    file_replace(arena_printf(arena, "%s/libcudart.a", folder), archive, strlen(archive));
    tool_add_words(arena, command, "-rdc=true -cudart shared");
    VEC_PUSH(command, arena_printf(arena, "-L%s", folder));
}

static Failure *build(const NvccSource *source, bool relocatable, HostCode *code) {
    *code = (HostCode){0};
    const char *scratch = cache_scratch(), *headers = shipped_folder();
    Arena arena = {0};
    const char *input = arena_printf(&arena, "%s/program.cu", scratch ? scratch : "");
    const char *output = arena_printf(&arena, "%s/program.so", scratch ? scratch : "");
    if (!scratch || !headers || !file_replace(input, source->text, strlen(source->text))) {
        arena_free(&arena);
        return failure_new(FAIL_USAGE_ERROR, NO_PLACE, "cannot write the files that nvcc needs: %s",
                           strerror(errno));
    }
    Command command = {0};
    VEC_PUSH(&command, toolkit_nvcc());
    tool_add_words(&arena, &command, fixed_flags);
    VEC_PUSH(&command, arena_printf(&arena, "-arch=%s_%d", source->machine_code ? "sm" : "compute",
                                    source->arch));
    if (relocatable)
        add_device_link(&arena, &command, scratch);
    else
        tool_add_words(&arena, &command, "-cudart none");
    const char *words[] = {input, "-o", output, arena_printf(&arena, "-I%s/include", headers)};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        VEC_PUSH(&command, words[i]);
    for (const char *const *file = source->more_files; file && *file; file++)
        VEC_PUSH(&command, *file);
    for (const char *const *flag = source->flags; flag && *flag; flag++)
        VEC_PUSH(&command, *flag);
    VEC_PUSH(&command, arena_printf(&arena, "-I%s/compat", headers));
    Paths options = nvcc_options(&arena);
    for (size_t i = 0; i < options.count; i++)
        VEC_PUSH(&command, options.at[i]);
    free((void *)options.at);

    Failure *failure = tool_run(&command, &code->log, &code->compiled);
    code->compiled = !failure && code->compiled && file_read(output, MAX_FILE_BYTES, &code->object);
    if (code->compiled)
        cache_put(key_of(source), (Buf *[]){&code->object, &code->log}, 2);
    unlink(input);
    unlink(output);
    arena_free(&arena);
    return failure;
}

Failure *nvcc_compile(const NvccSource *source, HostCode *code) {
    bool asked = false;
    for (const char *const *flag = source->flags; flag && *flag; flag++)
        asked |= text_equal(*flag, NVCC_RELOCATABLE);
    Failure *failure = build(source, asked, code);
    if (failure || asked || code->compiled || !relocatable_is_needed(buf_text(&code->log), ""))
        return failure;
    host_code_free(code);
    return build(source, true, code);
}
