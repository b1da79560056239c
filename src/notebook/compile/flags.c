#include "notebook/compile/flags.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

typedef enum {
    DEFINE,
    UNDEFINE,
    FOLDER,
    ARCH,
    STANDARD,
    HOST,
    LIBRARY,
    DEVICE,
    ASSEMBLER,
    RELOCATABLE,
    HARMLESS,
    DROPPED
} Meaning;

static const struct {
    const char *names;
    Meaning meaning;
    bool has_value;
} known[] = {
    {"-D --define-macro", DEFINE, true},
    {"-U --undefine-macro", UNDEFINE, true},
    {"-I --include-path -isystem", FOLDER, true},
    {"-arch --gpu-architecture -gencode --generate-code -code --gpu-code", ARCH, true},
    {"-std --std", STANDARD, true},
    {"-Xcompiler --compiler-options", HOST, true},
    {"-l --library", LIBRARY, true},
    {"-fmad --fmad -ftz --ftz -prec-div --prec-div -prec-sqrt --prec-sqrt -maxrregcount "
     "--maxrregcount",
     DEVICE, true},
    {"-use_fast_math --use_fast_math", DEVICE, false},
    {"-Xptxas --ptxas-options", ASSEMBLER, true},
    {"-O --optimize -L --library-path", HARMLESS, true},
    {"-rdc --relocatable-device-code", RELOCATABLE, true},
    {"-o --output-file -cudart --cudart", DROPPED, true},
    {"-g -G -w -m64 -run --run -lineinfo --generate-line-info -Wno-deprecated-gpu-targets "
     "--expt-relaxed-constexpr --extended-lambda --expt-extended-lambda",
     DROPPED, false},
};

// A value comes after =, as the next word, or straight after a one-letter name.
static int find(const char *const **at, const char **name, const char **value, Arena *arena) {
    const char *word = **at;
    size_t length = strcspn(word, "=");
    for (int pass = 0; pass < 2; pass++, length = 2) {
        for (int i = 0; i < (int)COUNT_OF(known) && length <= strlen(word); i++) {
            if (!text_among(word, length, known[i].names))
                continue;
            *name = arena_strndup(arena, word, length);
            if (!known[i].has_value && word[length])
                continue;
            *value = !known[i].has_value ? ""
                     : word[length]      ? word + length + (word[length] == '=')
                     : (*at)[1]          ? *++*at
                                         : "";
            return i;
        }
    }
    return -1;
}

static bool is_usual_for_host(const char *options) {
    for (const char *at = options; *at; at += strcspn(at, ", "), at += strspn(at, ", "))
        if (!text_starts(at, "-W") && !text_starts(at, "-O") &&
            !text_among(at, strcspn(at, ", "), "-fopenmp -g -pthread -fPIC"))
            return false;
    return true;
}

// Of ptxas's options, as in "-v,-maxrregcount=32", only the limit on registers shows in a cell.
static void take_register_limit(Flags *flags) {
    const char *at = strstr(flags->for_ptxas, "-maxrregcount");
    if (!at)
        return;
    at += strlen("-maxrregcount");
    at += strspn(at, "=, ");
    VEC_PUSH(&flags->for_nvrtc,
             arena_printf(&flags->arena, "-maxrregcount=%.*s", (int)strcspn(at, ", "), at));
}

// Returns whether nvcc, if it is used, should be given the flag too.
static bool apply(Flags *flags, Meaning meaning, const char *name, const char *value) {
    bool handled = true;
    size_t length = strcspn(value, "=");
    switch (meaning) {
    case DEFINE:
        buf_printf(&flags->defines, "#define %.*s %s\n", (int)length, value,
                   value[length] ? value + length + 1 : "1");
        break;
    case UNDEFINE: buf_printf(&flags->defines, "#undef %s\n", value); break;
    case FOLDER: VEC_PUSH(&flags->folders, value); break;
    case ARCH: flags->arch = value; return false;
    case STANDARD: flags->cxx20 = strstr(value, "20") != NULL; return flags->cxx20;
    case HOST:
        flags->openmp |= strstr(value, "-fopenmp") != NULL;
        handled = is_usual_for_host(value);
        break;
    case LIBRARY: // the worker has these already
        if (text_among(
                value, length,
                "m rt dl pthread gomp stdc++ cuda cudart cudadevrt cublas cublasLt curand cufft "
                "cusolver cusparse"))
            return false;
        handled = false;
        break;
    case DEVICE:
        VEC_PUSH(&flags->for_nvrtc,
                 arena_printf(&flags->arena, "%s%s%s", name, *value ? "=" : "", value));
        break;
    case ASSEMBLER:
        flags->for_ptxas = arena_printf(&flags->arena, "%s,%s", flags->for_ptxas, value);
        break;
    case RELOCATABLE: // NVRTC has one file, and finds out for itself
        if (text_equal(value, "true"))
            VEC_PUSH(&flags->for_nvcc, NVCC_RELOCATABLE);
        return false;
    case HARMLESS: break;
    case DROPPED: return false;
    }
    if (!handled && !flags->other)
        flags->other = arena_printf(&flags->arena, "%s %s", name, value);
    return true;
}

void flags_read(const char *const *words, Flags *flags) {
    *flags = (Flags){.for_ptxas = ""};
    for (const char *const *at = words; at && *at; at++) {
        const char *const *first = at, *name = "", *value = "";
        int row = find(&at, &name, &value, &flags->arena);
        if (row < 0 && !flags->other)
            flags->other = *first;
        if (row < 0 || apply(flags, known[row].meaning, name, value))
            for (; first <= at; first++)
                VEC_PUSH(&flags->for_nvcc, *first);
    }
    take_register_limit(flags);
    VEC_PUSH(&flags->folders, NULL);
    VEC_PUSH(&flags->for_nvrtc, NULL);
    VEC_PUSH(&flags->for_nvcc, NULL);
}

void flags_add_debugging(Flags *flags) {
    flags->debugging = true;
    Command *lists[] = {&flags->for_nvrtc, &flags->for_nvcc};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        lists[i]->at[lists[i]->count - 1] = "-G";
        VEC_PUSH(lists[i], NULL);
    }
}

void flags_free(Flags *flags) {
    buf_free(&flags->defines);
    free(flags->folders.at);
    free(flags->for_nvrtc.at);
    free(flags->for_nvcc.at);
    arena_free(&flags->arena);
}
