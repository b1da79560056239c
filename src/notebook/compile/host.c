#include "notebook/compile/host.h"

#include "common/base/files.h"
#include "common/base/interrupt.h"
#include "common/base/text.h"
#include "common/toolkit/cache.h"
#include "common/toolkit/padding.h"
#include "common/toolkit/shipped.h"
#include "common/toolkit/tool.h"
#include "common/toolkit/toolkit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_OBJECT_BYTES = 512 << 20 };

static const char compiler[] = "g++";

static const char compiler_flags[] =
    "-pipe -fPIC -fno-plt -fno-gnu-unique -U_FORTIFY_SOURCE "
    "-gdwarf-4 -g1 " // addr2line misnames files in version 5

    // Drops the definitions that a unit brings along but does not call.
    "-fwhole-program "
    // nvcc does not optimise host code, so beginners' programs get away with things that -O2 would
    // turn against them. These keep the speed and the forgiveness.
    "-O2 -fwrapv -fno-strict-aliasing -fno-aggressive-loop-optimizations -fno-finite-loops "
    "-fno-delete-null-pointer-checks -fno-isolate-erroneous-paths-dereference -ffp-contract=off "
    // For a crash to name its line and its cause.
    "-fno-tree-ter -fno-optimize-sibling-calls -fstack-protector-strong -fstack-clash-protection "
    // Equal code is not merged, so that of several CHECK(...)s the one that failed is named.
    "-fno-crossjumping -fno-tree-tail-merge -fno-ipa-icf-functions "
    "-fno-partial-inlining " // the part that is split off seems to be called from an unrelated line
    "-fno-ipa-ra " // worker/run/results.c counts on every call spoiling the register for results
    "-fdata-sections " // for padding_add
#ifdef __x86_64__
    "-malign-data=abi " // so that more arrays end exactly at their guard pages
#endif
#ifdef __aarch64__
    "-mno-outline-atomics "
    "-fsanitize=integer-divide-by-zero " // Arm would give 0 and go on
#endif
    "-Wformat -Wno-format-security -Wno-format-overflow -Wno-format-truncation -Wuninitialized "
    "-Wno-maybe-uninitialized -Wno-write-strings -Wno-unused-result -Wno-narrowing -Wno-attributes "
    "-Wno-deprecated-declarations -Wno-stringop-overflow -Wno-stringop-overread -Wno-register "
    "-Wno-psabi "
    "-Wconditionally-supported " // for diagnostics.c to find an Array among printf's arguments
    "-fmax-errors=10 -ftrack-macro-expansion=0 -fdiagnostics-plain-output "
    "-fdiagnostics-column-unit=byte";

// g++ takes 70 ms to find the libraries, and none is needed: the loader binds every import.
static const char linker[] = "ld.bfd -shared -Bsymbolic --eh-frame-hdr --hash-style=gnu -z norelro "
                             "-z noseparate-code -z noexecstack --defsym=__dso_handle=_DYNAMIC";

typedef struct {
    const HostSource *source;
    Arena arena;
    const char *folder; // of our headers
} Job;

static Command compiler_command(Job *job) {
    Command command = {0};
    VEC_PUSH(&command, compiler);
    VEC_PUSH(&command, job->source->cxx20 ? "-std=gnu++20" : "-std=gnu++17");
    tool_add_words(&job->arena, &command, compiler_flags);
    if (job->source->openmp)
        VEC_PUSH(&command, "-fopenmp");
    VEC_PUSH(&command, arena_printf(&job->arena, "-isystem%s/include", job->folder));
    // Debian's toolkit is in /usr/include, and naming that would put it before libstdc++'s folders.
    for (const char *const *folder = toolkit_include_folders(); *folder; folder++)
        if (!text_equal(*folder, "/usr/include"))
            VEC_PUSH(&command, arena_printf(&job->arena, "-isystem%s", *folder));
    VEC_PUSH(&command, arena_printf(&job->arena, "-idirafter%s/compat", job->folder));
    VEC_PUSH(&command, arena_printf(&job->arena, "-idirafter%s", job->folder));
    return command;
}

static void write_prelude(Buf *out, const HostSource *source) {
    static char *compiler_path;
    compiler_path = compiler_path ? compiler_path : file_on_path(compiler);
    buf_printf(out, "// %d %d %s ", source->openmp, source->cxx20,
               cache_key(compiler_flags, sizeof compiler_flags).hex);
    shipped_identify_file(out, compiler_path);
    buf_printf(out, "\n#include <warpbook/%s.h>\n", source->program ? "prelude" : "snippet");
    if (source->streams)
        buf_puts(out, "#include <iostream>\n#include <string>\n#include <vector>\n");
    if (source->arrays)
        buf_puts(out, "#include <warpbook/array.h>\n");
}

// Kernels that start together take turns here, and all but the first find the work done.
static Failure *precompile(Job *job, const char *header, const char *target) {
    int lock = open(header, O_RDONLY | O_CLOEXEC);
    for (int waited = 0; waited < 1000 && !interrupt_pending() &&
                         flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         waited++)
        usleep(5000);
    Failure *failure = NULL;
    if (!file_exists(target) && cache_scratch()) {
        const char *draft = arena_printf(&job->arena, "%s/draft.gch", cache_scratch());
        Command command = compiler_command(job);
        tool_add_words(&job->arena, &command, "-x c++-header -o");
        VEC_PUSH(&command, draft);
        VEC_PUSH(&command, header);
        Buf log = {0};
        bool built = false;
        failure = tool_run(&command, &log, &built);
        if (!built || rename(draft, target) != 0) // then the header is simply read each time
            unlink(draft);
        buf_free(&log);
    }
    if (lock >= 0)
        close(lock);
    return failure;
}

static Failure *run_compiler(Job *job, const char *header, const char *more,
                             const MemoryFile *input, const MemoryFile *output, HostCode *code) {
    Command command = compiler_command(job);
    tool_add_words(&job->arena, &command, more);
    if (job->source->describes_types)
        tool_add_words(&job->arena, &command, "-g2 -femit-class-debug-always");
    if (job->source->is_question)
        tool_add_words(&job->arena, &command, "-w -fmax-errors=0");
    const char *words[] = {"-include", header, "-c", "-x", "c++", input->path, "-o", output->path};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        VEC_PUSH(&command, words[i]);
    buf_truncate(&code->log, 0);
    return tool_run(&command, &code->log, &code->compiled);
}

static Failure *compile(Job *job, const char *header, const MemoryFile *input,
                        const MemoryFile *output, HostCode *code) {
    const char *precompiled = arena_printf(&job->arena, "%s.gch", header);
    Failure *failure = utimensat(AT_FDCWD, precompiled, NULL, 0) == 0
                           ? NULL
                           : precompile(job, header, precompiled);
    failure = failure ? failure : run_compiler(job, header, "", input, output, code);
    const char *log = buf_text(&code->log);
    bool damaged = strstr(log, "PCH") || strstr(log, "precompiled header") ||
                   strstr(log, "internal compiler error");
    if (!failure && !code->compiled && damaged && unlink(precompiled) == 0)
        failure = run_compiler(job, header, "", input, output, code);
    // Optimised, a function that forgets to return runs on into whatever follows it.
    if (!failure && code->compiled && strstr(buf_text(&code->log), "[-Wreturn-type]"))
        failure = run_compiler(job, header, "-O0", input, output, code);
    return failure;
}

static Failure *link_object(Job *job, const MemoryFile *input, const MemoryFile *output,
                            HostCode *code) {
    Command command = {0};
    tool_add_words(&job->arena, &command, linker);
    if (padding_add(input->fd))
        VEC_PUSH(&command, "--defsym=" PADDING_SYMBOL "=1");
    VEC_PUSH(&command, input->path);
    VEC_PUSH(&command, "-o");
    VEC_PUSH(&command, output->path);
    Failure *failure = tool_run(&command, &code->log, &code->compiled);
    if (!failure && code->compiled && !file_read(output->path, MAX_OBJECT_BYTES, &code->object))
        failure = failure_new(FAIL_COMPILE_ERROR, NO_PLACE,
                              "the compiled code passes the limit of %d MiB; "
                              "a large array with an initialiser is the usual cause",
                              MAX_OBJECT_BYTES >> 20);
    return failure;
}

static Failure *build(Job *job, const Buf *prelude, HostCode *code) {
    if (!toolkit_runtime_header())
        return failure_new(FAIL_UNSUPPORTED, NO_PLACE,
                           "CUDA's headers were not found; `warpbook doctor` says how to get them");
    job->folder = shipped_folder();
    const char *header = arena_printf(&job->arena, "%s/%.16s.h", job->folder ? job->folder : "",
                                      cache_key(prelude->data, prelude->length).hex);
    struct stat status;
    MemoryFile text = {.fd = -1}, object = text, shared = text;
    bool ready = job->folder &&
                 ((stat(header, &status) == 0 && (size_t)status.st_size == prelude->length) ||
                  file_replace(header, prelude->data, prelude->length)) &&
                 memory_file_open(&text, job->source->text, strlen(job->source->text)) &&
                 memory_file_open(&object, "", 0) && memory_file_open(&shared, "", 0);
    Failure *failure =
        ready ? compile(job, header, &text, &object, code)
              : failure_new(FAIL_USAGE_ERROR, NO_PLACE,
                            "cannot write the files that compiling needs: %s", strerror(errno));
    if (!failure && code->compiled)
        failure = link_object(job, &object, &shared, code);
    memory_file_close(&text);
    memory_file_close(&object);
    memory_file_close(&shared);
    return failure;
}

// Errors that the same text will meet again, unlike a missing header or a compiler that was killed.
static bool is_verdict(const char *log) {
    return strstr(log, ": error: ") && !strstr(log, "fatal error") &&
           !strstr(log, "internal compiler");
}

Failure *host_compile(const HostSource *source, HostCode *code) {
    *code = (HostCode){0};
    Buf prelude = {0}, all = {0};
    write_prelude(&prelude, source);
    shipped_identify(&all);
    buf_printf(&all, "%d\n", getpagesize()); // padding_add's, and machines may share a cache
    buf_printf(&all, "%s%s %d\n%s", prelude.data, linker, source->describes_types, source->text);
    CacheKey key = cache_key(all.data, all.length);
    Buf *const parts[] = {&code->object, &code->log};
    Job job = {.source = source};
    Failure *failure = NULL;
    if (cache_get(key, parts, COUNT_OF(parts)))
        code->compiled = code->object.length > 0;
    else if (!(failure = build(&job, &prelude, code)) &&
             (code->compiled || (source->is_question && is_verdict(buf_text(&code->log)))))
        cache_put(key, parts, COUNT_OF(parts));
    arena_free(&job.arena);
    buf_free(&prelude);
    buf_free(&all);
    return failure;
}

void host_code_free(HostCode *code) {
    buf_free(&code->object);
    buf_free(&code->log);
    code->compiled = false;
}
