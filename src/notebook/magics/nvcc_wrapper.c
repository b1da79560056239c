#include "notebook/magics/nvcc_wrapper.h"

#include "common/base/text.h"
#include "common/toolkit/nvcc_options.h"
#include "common/toolkit/packages.h"
#include "common/toolkit/shipped.h"
#include "common/toolkit/survey.h"
#include "common/toolkit/toolkit.h"
#include "notebook/magics/pycuda_build.h"
#include "notebook/magics/words.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_NOT_FOUND = 127 };

static const char target_options[] =
    "-arch --gpu-architecture -code --gpu-code -gencode --generate-code";

typedef struct {
    Words others;   // every argument that names no target
    Buf asked;      // the rest, as typed
    bool has_own;   // the device is among the targets
    bool has_other; // so is some other card
    bool has_too_old;
    bool only_to_read; // the output is for reading, so any target will do
} Command;

static void note_targets(Command *command, const char *value, long arch) {
    for (const char *c = strchr(value, '_'); c; c = strchr(c + 1, '_')) {
        long number = strtol(c + 1, NULL, 10);
        command->has_own |= number == arch;
        command->has_other |= number != arch;
        command->has_too_old |= number < survey_oldest_arch(toolkit_version());
    }
}

static Command read_command(char **argv, long arch) {
    Command command = {0};
    for (char **word = argv; *word; word++) {
        size_t name = strcspn(*word, "=");
        if (!text_among(*word, name, target_options)) {
            command.only_to_read |= text_among(*word, name, "-ptx --ptx -cubin --cubin");
            VEC_PUSH(&command.others, *word);
            continue;
        }
        buf_printf(&command.asked, " %s", *word);
        if (!(*word)[name] && word[1])
            buf_printf(&command.asked, " %s", *++word);
        note_targets(&command, *word, arch);
    }
    return command;
}

static void add_notice(const Command *command, long arch) {
    const char *path = getenv(NVCC_WRAPPER_NOTICES);
    FILE *notices = path ? fopen(path, "a") : NULL;
    if (!notices)
        return;
    fprintf(notices, "nvcc built for this device, -arch=sm_%ld, in place of%s.\n", arch,
            buf_text(&command->asked));
    fclose(notices);
}

// What CUDA 13 removed and books still use, and the samples' helper headers, as cells have them.
// The folder comes last, so the user's own helper_cuda.h is found first. This gives .cpp files
// cuda_runtime.h unasked, which NVIDIA's nvcc does not, and notebooks may rely on that.
static void add_older_books(Words *words, Arena *arena) {
    const char *headers = shipped_folder();
    if (!headers)
        return;
    VEC_PUSH(words, "-include");
    VEC_PUSH(words, arena_printf(arena, "%s/include/warpbook/legacy.h", headers));
    VEC_PUSH(words, arena_printf(arena, "-I%s/compat", headers));
}

// A program built for another card starts, and its kernels then silently do nothing.
static bool needs_mending(const Command *command) {
    if (command->has_too_old || !command->asked.length)
        return true;
    if (command->only_to_read && command->has_other)
        return false;
    // Plain -arch=sm_90a is right as it is, and means more than sm_90.
    return command->has_other || !command->has_own || strstr(buf_text(&command->asked), "code");
}

static int explain_absence(void) {
    fprintf(stderr,
            "nvcc was not found. Cells do not need it, but this command does. To get it:\n    %s\n"
            "Then restart the kernel. Python packages go in the environment that warpbook is in.\n",
            packages_command("nvcc", toolkit_version()));
    return EXIT_NOT_FOUND;
}

int nvcc_wrapper_main(char **argv) {
    char *real = getenv(NVCC_WRAPPER_REAL);
    const char *arch_text = getenv(NVCC_WRAPPER_ARCH);
    if (!real || !*real)
        return explain_absence();
    long arch = arch_text ? strtol(arch_text, NULL, 10) : 0;
    argv[0] = real;
    Command command = read_command(argv, arch);
    Arena arena = {0};
    Words *words = &command.others;
    if (arch && needs_mending(&command)) {
        VEC_PUSH(words, arena_printf(&arena, "-arch=sm_%ld", arch));
        if (command.has_other)
            add_notice(&command, arch);
    } else {
        words->count = 0;
        for (char **word = argv; *word; word++)
            VEC_PUSH(words, *word);
    }
    add_older_books(words, &arena);
    Paths options = nvcc_options(&arena);
    for (size_t i = 0; i < options.count; i++)
        VEC_PUSH(words, options.at[i]);
    free((void *)options.at);
    VEC_PUSH(words, NULL);
    if (pycuda_build_is_wanted(argv))
        pycuda_build(words);
    execv(real, (char **)words->at);
    fprintf(stderr, "cannot start %s: %s\n", real, strerror(errno));
    free(words->at);
    arena_free(&arena);
    buf_free(&command.asked);
    return EXIT_NOT_FOUND;
}
