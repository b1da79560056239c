// nvprof, nsys and ncu. Each turns its options into a Request, which is then met in one way.
#include "cli/tools/parts.h"

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/protocol/report.h"
#include "common/show/view.h"
#include "notebook/views/views.h"

#include <errno.h>
#include <regex.h>
#include <stdint.h>

// Not NVIDIA's endings, since Nsight could not open these files.
#define SAVED_ENDING ".warpbook.json"
enum { SAVED_VERSION = 1 };

typedef struct {
    bool totals, trace, details, as_csv;
    const char *metrics;
    const char *kernels;       // a pattern for those whose details or metrics are wanted
    long most_kernels;         // of those, or 0
    const char *save_as, *use; // names as the user gave them
} Request;

// ---- Saved profiles

static const char *saved_path(Command *command, const char *name) {
    static const char *const endings[] = {SAVED_ENDING, ".nsys-rep", ".qdrep", ".sqlite",
                                          ".ncu-rep",   ".nvvp",     ".nvprof"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        length -= text_ends(name, endings[i]) ? strlen(endings[i]) : 0;
    return arena_printf(&command->arena, "%.*s" SAVED_ENDING, (int)length, name);
}

static const char *unused_name(Command *command) {
    for (int number = 1;; number++) {
        const char *name = arena_printf(&command->arena, "report%d", number);
        if (!file_exists(saved_path(command, name)))
            return name;
    }
}

static void save(Command *command, const char *name, json_t *reports) {
    const char *path = saved_path(command, name);
    json_t *saved = json_pack("{si sO}", "version", SAVED_VERSION, "reports", reports);
    char *text = json_dumps(saved, JSON_COMPACT);
    if (text && file_replace(path, text, strlen(text)))
        buf_printf(&command->out,
                   "== Saved as %s, which these stand-ins read and Nsight does not.\n", path);
    else
        buf_printf(&command->out, "== Cannot write %s: %s\n", path, strerror(errno));
    free(text);
    json_decref(saved);
}

// The views keep these in 32 bits. The card's are those that card_from reads.
#define NARROW_FIELDS                                                                              \
    "threads registers shared_bytes resident major minor multiprocessors clock_mhz l2_cache "      \
    "bandwidth_gb_s max_threads_per_multiprocessor max_blocks_per_multiprocessor "                 \
    "registers_per_multiprocessor shared_per_multiprocessor reserved_shared_per_block"
#define AS_WORD(name) #name " "
#define WIDE_FIELDS REPORT_COUNTERS(AS_WORD) "count bytes blocks ms"

static bool is_absurd(const char *field, const json_t *value) {
    static const double largest = 1e18;
    // A GPU's clock is only roughly the host's, so its work may seem to start before the program.
    static const double earliest_ms = -1000;
    size_t length = strlen(field);
    bool is_narrow = text_among(field, length, NARROW_FIELDS);
    if (!json_is_number(value))
        return is_narrow || text_among(field, length, WIDE_FIELDS) || text_ends(field, "_ms");
    double number = json_number_value(value);
    return number < (text_among(field, length, "start_ms end_ms") ? earliest_ms : 0) ||
           number > (is_narrow ? INT32_MAX : largest);
}

// The first field within `value` that holds what no run could give, or NULL.
static const char *absurd_field(const char *field, json_t *value) {
    const char *found = is_absurd(field, value) ? field : NULL;
    for (size_t i = 0; i < json_array_size(value) && !found; i++)
        found = absurd_field(field, json_array_get(value, i));
    for (void *at = json_object_iter(value); at && !found; at = json_object_iter_next(value, at))
        found = absurd_field(json_object_iter_key(at), json_object_iter_value(at));
    return found;
}

static bool load(Command *command, const char *name, Run *run) {
    const char *path = saved_path(command, name);
    json_error_t error;
    json_t *saved = json_load_file(path, 0, &error);
    const char *absurd = absurd_field("", saved);
    *run = (Run){0};
    if (!saved)
        run->status = command_refuse(command, "cannot read %s, where it would have saved %s: %s",
                                     path, name, error.text);
    else if (view_number(saved, "version") != SAVED_VERSION)
        run->status =
            command_refuse(command, "%s is not a profile of version %d", path, SAVED_VERSION);
    else if (absurd)
        run->status = command_refuse(command,
                                     "%s is damaged: its \"%s\" is negative, far too large or no "
                                     "number. Profile the program again",
                                     path, absurd);
    else
        run->reports = json_incref(json_object_get(saved, "reports"));
    json_decref(saved);
    return !run->status;
}

// ---- Meeting a request

static json_t *chosen_launches(const Request *request, const regex_t *pattern,
                               const json_t *report) {
    json_t *chosen = json_array(), *launches = json_object_get(report, "launches");
    for (size_t i = 0; i < json_array_size(launches); i++) {
        json_t *launch = json_array_get(launches, i);
        if (json_object_get(launch, "profile") &&
            !regexec(pattern, text_field(launch, "kernel", ""), 0, NULL, 0) &&
            (request->most_kernels <= 0 || (long)json_array_size(chosen) < request->most_kernels))
            json_array_append(chosen, launch);
    }
    return chosen;
}

static void add_details(Command *command, const json_t *launches) {
    for (size_t i = 0; i < json_array_size(launches); i++) {
        json_t *view = profile_view(json_array_get(launches, i), NULL);
        buf_printf(&command->out, "\n%s\n",
                   text_field(json_object_get(view, "data"), "text/plain", ""));
        json_decref(view);
    }
}

static void add_report(Command *command, const Request *request, const regex_t *pattern,
                       const json_t *report) {
    if (!json_is_object(report)) {
        buf_puts(&command->out, "The program launched no kernel and made no copy.\n");
        return;
    }
    summary_add_origin(command, report);
    json_t *launches = chosen_launches(request, pattern, report);
    bool wants_counts = request->metrics || request->details, counted = json_array_size(launches);
    if (wants_counts && !counted)
        buf_puts(&command->out,
                 text_equal(text_field(report, "device", ""), "gpu")
                     ? "== On a GPU it gives only times. For counts, run the program "
                       "as a cell under %%profile.\n"
                     : "== No kernel of the program's own was chosen and counted.\n");
    if (request->totals || (wants_counts && !counted))
        summary_add_totals(command, report, request->as_csv);
    if (request->trace)
        summary_add_trace(command, report, request->as_csv);
    if (request->metrics && counted)
        metrics_add(command, launches, request->metrics, request->as_csv);
    else if (request->details)
        add_details(command, launches);
    json_decref(launches);
}

static bool obtain(Command *command, const Request *request, Run *run) {
    if (request->use)
        return load(command, request->use, run);
    bool counts = request->metrics || request->details;
    json_t *options = json_pack("{sb ss*}", "timeline", request->trace || request->save_as,
                                "observe", counts ? "profile" : NULL);
    return subject_run(command, "report events notice", options, run);
}

static int meet(Command *command, const Request *request) {
    regex_t pattern;
    if (regcomp(&pattern, request->kernels ? request->kernels : "", REG_EXTENDED | REG_NOSUB))
        return command_refuse(command, "`%s` is not a regular expression", request->kernels);
    Run run;
    if (obtain(command, request, &run)) {
        command_introduce(command, "%%profile and %%timeline show more of a cell.");
        command_option(command, "--log-file -f --force-overwrite");
        command_name_unheeded(command);
        for (size_t i = 0; i < json_array_size(run.notices); i++)
            buf_printf(&command->out, "== %s\n", json_string_value(json_array_get(run.notices, i)));
        if (request->save_as && json_array_size(run.reports))
            save(command, request->save_as, run.reports);
        if (!json_array_size(run.reports))
            subject_explain_silence(command);
        for (size_t i = 0; i < json_array_size(run.reports); i++)
            add_report(command, request, &pattern, json_array_get(run.reports, i));
    }
    subject_free(&run);
    regfree(&pattern);
    return run.status;
}

// Answers the options that run no program. Returns whether there was one.
static bool answer(Command *command, const char *usage) {
    if (command_option(command, "--query-metrics --query-events --list-metrics")) {
        command_introduce(command, "These are the metrics that it has.");
        metrics_add_list(command);
    } else if (command_option(command, "-h --help -V --version --list-sets --list-sections") ||
               (!*command->words && command_option(command, "-v"))) {
        command_introduce(command, "Its version is " WARPBOOK_VERSION ".");
        buf_puts(&command->out, usage);
    }
    return command->out.length;
}

// Each may be given several times, or as a list.
static const char *listed_metrics(Command *command) {
    const char *all = NULL;
    for (Option *o = command->options.at; o < command->options.at + command->options.count; o++) {
        if (text_among(o->name, strlen(o->name), "-m --metrics -e --events")) {
            all = all ? arena_printf(&command->arena, "%s,%s", all, o->value) : o->value;
            o->heeded = true;
        }
    }
    return all;
}

// ---- The tools

int tool_nvprof(Command *command) {
    command_read_options(command, "--print-gpu-trace --print-gpu-summary --print-summary -s "
                                  "--print-summary-per-gpu --print-api-trace --print-api-summary "
                                  "--csv -f --force-overwrite --analysis-metrics --query-metrics "
                                  "--query-events --profile-child-processes --quiet "
                                  "--dependency-analysis --print-openacc-summary");
    if (answer(command, "nvprof [--print-gpu-trace] [--metrics A,B] [--kernels PATTERN] [--csv]\n"
                        "       [--log-file FILE] [-o NAME] PROGRAM [ARGS]\n"
                        "nvprof -i NAME\nnvprof --query-metrics\n"))
        return 0;
    Request request = {.trace = command_option(command, "--print-gpu-trace"),
                       .details = command_option(command, "--analysis-metrics"),
                       .as_csv = command_option(command, "--csv"),
                       .metrics = listed_metrics(command),
                       .kernels = command_option(command, "--kernels"),
                       .save_as = command_option(command, "-o --export-profile --output-profile"),
                       .use = command_option(command, "-i --import-profile")};
    request.totals =
        command_option(command, "-s --print-summary --print-gpu-summary --print-summary-per-gpu") ||
        !(request.trace || request.metrics);
    command_option(command, "--profile-child-processes"); // as it always does
    return meet(command, &request);
}

static bool wants_report(const Command *command, const char *ending) {
    for (size_t i = 0; i < command->options.count; i++) {
        const Option *option = &command->options.at[i];
        if (text_among(option->name, strlen(option->name), "-r --report") &&
            strstr(option->value, ending))
            return true;
    }
    return false;
}

int tool_nsys(Command *command) {
    static const char switches[] = "-v -q --quiet --run-as-root";
    command_read_options(command, switches);
    const char *verb = *command->words ? *command->words++ : "";
    if (text_equal(verb, "nvprof"))
        return tool_nvprof(command);
    command_read_options(command, switches);
    if (answer(command, "nsys profile [--stats=true] [-o NAME] PROGRAM [ARGS]\n"
                        "nsys stats [--report cuda_gpu_trace] [--format csv] NAME\n"
                        "nsys nvprof ...\n"))
        return 0;
    Request request = {.totals = true};
    if (text_equal(verb, "profile")) {
        const char *name = command_option(command, "-o --output");
        request.save_as = name ? name : unused_name(command);
        command_option(command, "--stats -t --trace -w --show-output"); // as it always does
        return meet(command, &request);
    }
    if (!text_equal(verb, "stats"))
        return command_refuse(command, "it has `nsys profile`, `nsys stats` and `nsys nvprof`");
    if (!*command->words)
        return command_refuse(command, "name a saved profile, as in nsys stats report1.nsys-rep");
    request.use = *command->words++;
    command_read_options(command, switches);
    request.trace = wants_report(command, "trace");
    request.totals = !request.trace || wants_report(command, "sum");
    request.as_csv = text_equal(command_option(command, "-f --format"), "csv");
    command_option(command, "-r --report --force-export");
    return meet(command, &request);
}

// A name is matched whole, though without a template's arguments, unless it starts with "regex:".
static const char *kernel_pattern(Command *command, const char *name) {
    if (!name || text_starts(name, "regex:"))
        return name ? name + strlen("regex:") : NULL;
    return arena_printf(&command->arena, "(^|::)%s(<|$)", name);
}

int tool_ncu(Command *command) {
    command_read_options(command, "-f --force-overwrite --csv --nvtx -v --verbose --quiet "
                                  "--list-sets --list-sections --list-metrics --query-metrics "
                                  "--open-in-ui --call-stack --print-fp --forward-signals");
    if (answer(command, "ncu [--set SET] [--metrics A,B] [-k NAME | -k regex:PATTERN] [-c COUNT]\n"
                        "    [--csv] [--log-file FILE] [-o NAME] PROGRAM [ARGS]\n"
                        "ncu -i NAME\nncu --query-metrics\n"
                        "Every set and section gives the same profile.\n"))
        return 0;
    const char *count = command_option(command, "-c --launch-count");
    Request request = {.details = true,
                       .as_csv = command_option(command, "--csv"),
                       .metrics = listed_metrics(command),
                       .kernels =
                           kernel_pattern(command, command_option(command, "-k --kernel-name")),
                       .most_kernels = count ? strtol(count, NULL, 10) : 0,
                       .save_as = command_option(command, "-o --export"),
                       .use = command_option(command, "-i --import")};
    if (!request.metrics &&
        (text_equal(command_option(command, "--page"), "raw") || request.as_csv))
        request.metrics = "all";
    request.totals = !request.metrics && !request.kernels;
    command_option(command, "--set --section --target-processes"); // it always does all it can
    return meet(command, &request);
}
