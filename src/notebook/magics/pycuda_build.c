#include "notebook/magics/pycuda_build.h"

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/protocol/shell.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_FILE = 1 << 30 };

// nvcc --cubin OPTIONS -I.../pycuda/cuda kernel.cu, or the same with --ptx
bool pycuda_build_is_wanted(char *const *argv) {
    size_t count = 0;
    while (argv[count])
        count++;
    return getenv(STANDIN_DRIVER) && count >= 4 &&
           text_among(argv[1], strlen(argv[1]), "--cubin --ptx") &&
           text_ends(argv[count - 2], "pycuda/cuda") &&
           text_equal(argv[count - 1], PTX_SOURCE_NAME);
}

static bool join_source(const char *output) {
    Buf ptx = {0}, source = {0};
    bool read = file_read("kernel.ptx", LARGEST_FILE, &ptx) &&
                file_read(PTX_SOURCE_NAME, LARGEST_FILE, &source);
    buf_putc(&ptx, '\n');
    for (const char *line = buf_text(&source); *line; line = text_next_line(line))
        buf_printf(&ptx, PTX_SOURCE_LINE "%.*s\n", (int)strcspn(line, "\r\n"), line);
    bool written = read && file_replace(output, ptx.data, ptx.length);
    if (!written)
        perror("warpbook: cannot give PyCUDA its PTX");
    buf_free(&ptx);
    buf_free(&source);
    return written;
}

void pycuda_build(Words *command) {
    const char *output = text_equal(command->at[1], "--ptx") ? "kernel.ptx" : "kernel.cubin";
    command->at[1] = "--ptx";
    pid_t nvcc = 0;
    int status = 0;
    errno = posix_spawn(&nvcc, command->at[0], NULL, NULL, (char **)command->at, environ);
    if (errno || waitpid(nvcc, &status, 0) < 0)
        return;
    _exit(status || !join_source(output) ? EXIT_FAILURE : EXIT_SUCCESS);
}
