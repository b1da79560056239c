// Names for places, threads and variables. See words.h.
#include "device/check/words.h"

#include "common/base/text.h"
#include "common/show/show.h"
#include "device/check/allocation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- Places

static Place place_of_location(const SourceMap *sources, const SimLocation *location) {
    for (; location; location = location->inlined_at) {
        const Source *source = source_find(sources, location->file);
        if (source && location->line > 0)
            return (Place){source, location->line, 0};
    }
    return NO_PLACE;
}

Place words_place(const SourceMap *sources, const SimSite *site, const SimStack *callers) {
    Place place = place_of_location(sources, site ? site->location : NULL);
    for (; !place.source && callers; callers = callers->caller)
        place = place_of_location(sources, callers->site->location);
    return place;
}

Place words_launch_place(const CheckLaunch *call) {
    return (Place){source_find(call->sources, call->site.file), call->site.line, 0};
}

Place words_kernel_place(const CheckLaunch *call) {
    return place_of_location(call->sources, call->launch.kernel->location);
}

Place words_fault_place(const CheckLaunch *call, const SimStack *stack) {
    Place place = stack ? words_place(call->sources, stack->site, stack->caller) : NO_PLACE;
    return place.source ? place : words_launch_place(call);
}

Phrase words_line(Place place, Place from) {
    if (!place.source)
        return phrase("a line of library code");
    if (place.source == from.source)
        return phrase("line %d", place.line);
    return phrase("%s, line %d", place.source->label, place.line);
}

bool words_line_has(Place place, const char *text) {
    return declaration_mentions(place.source, place.line, place.line, text);
}

static Phrase shape_as_written(SimDim shape) {
    if (shape.z > 1)
        return phrase("dim3(%u, %u, %u)", shape.x, shape.y, shape.z);
    return shape.y > 1 ? phrase("dim3(%u, %u)", shape.x, shape.y) : phrase("%u", shape.x);
}

static void fold_advice(Buf *detail) {
    char *text = buf_take(detail);
    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");
        if (text_starts(line, "Why: ") || text_starts(line, "Fix: "))
            text_add_folded(detail, line, length, 0, strlen("Why: "));
        else
            buf_add(detail, line, length);
        buf_putc(detail, '\n');
        line += length + (line[length] != 0);
    }
    free(text);
}

void words_finish(Failure *failure, const CheckLaunch *call) {
    fold_advice(&failure->detail);
    const SimLaunch *launch = &call->launch;
    Place place = words_launch_place(call);
    Phrase at =
        place.source ? phrase(" at %s,", words_line(place, NO_PLACE).text) : phrase("%s", "");
    Phrase shared = launch->dynamic_shared_bytes ? phrase(", %zu", launch->dynamic_shared_bytes)
                                                 : phrase("%s", "");
    failure_note(failure, "Launched%s as %s<<<%s, %s%s>>>: %s of %s.", at.text, call->name,
                 shape_as_written(launch->grid).text, shape_as_written(launch->block).text,
                 shared.text, phrase_count((long long)sim_volume(launch->grid), "block").text,
                 phrase_count((long long)sim_volume(launch->block), "thread").text);
}

// ---- Threads

Phrase words_position(SimDim at, SimDim shape) {
    if (shape.z > 1)
        return phrase("(%u, %u, %u)", at.x, at.y, at.z);
    return shape.y > 1 ? phrase("(%u, %u)", at.x, at.y) : phrase("%u", at.x);
}

Phrase words_thread(const CheckLaunch *call, SimDim thread, SimDim block) {
    return phrase("thread %s of block %s", words_position(thread, call->launch.block).text,
                  words_position(block, call->launch.grid).text);
}

const char *words_did(SimAccessKind kind) {
    return kind == SIM_READ ? "read" : kind == SIM_WRITE ? "wrote" : "updated";
}

// ---- Variables

static Name name_of(const char *text) {
    return name_from(text ? text : "", text ? strlen(text) : 0);
}

Declaration words_parameter(const CheckLaunch *call, size_t index) {
    Declaration parameter;
    if (!declaration_parameter(call->sources, words_kernel_place(call), call->name, index,
                               &parameter))
        parameter = (Declaration){0};
    if (index < call->argument_count) {
        const WbArgument *argument = &call->arguments[index];
        if (argument->name && *argument->name)
            parameter.name = name_of(argument->name);
        if (argument->element_size)
            parameter.element_size = argument->element_size;
    }
    return parameter;
}

static void take_declaration(NamedArray *variable, const Declaration *declaration, size_t size) {
    variable->name = declaration->name;
    variable->type = declaration->type;
    variable->scalar = declaration->rank == 0;
    size_t elements = 1;
    for (unsigned i = 0; i < declaration->rank; i++)
        elements *= declaration->extents[i];
    size_t element_size = declaration->element_size;
    if (element_size && size % element_size && elements) // as under #pragma pack
        element_size = 0;
    if (!elements || size % elements || (element_size && elements * element_size != size)) {
        variable->element_size = element_size;
        return;
    }
    variable->element_size = size / elements;
    variable->rank = declaration->rank;
    memcpy(variable->extents, declaration->extents, sizeof variable->extents);
}

static void describe_symbol(NamedArray *variable, const CheckLaunch *call, const SimRegion *region,
                            Place use) {
    const char *keyword = region->kind == SIM_REGION_SHARED     ? "__shared__"
                          : region->kind == SIM_REGION_CONSTANT ? "__constant__"
                          : region->kind == SIM_REGION_MANAGED  ? "__managed__"
                                                                : "__device__";
    Declaration declaration;
    variable->name = name_unmangled(region->name);
    if (declaration_find(call->sources, use, variable->name.text, keyword, &declaration))
        take_declaration(variable, &declaration, region->size);
}

// Several parameters may point into one allocation: the best is named on the line, and points to
// the start, so that the index in a message is the one that the user calculated.
static void describe_allocation(NamedArray *variable, const CheckLaunch *call,
                                const SimRegion *region, Place use) {
    const RegionRecord *allocation = region->user;
    int best = -1;
    for (size_t i = 0; i < call->launch.kernel->parameter_count; i++) {
        uint64_t address = 0;
        if (!allocation_pointer(call, i, &address) || address - region->address > region->size)
            continue;
        Declaration parameter = words_parameter(call, i);
        bool at_start = address == region->address;
        int score = 2 * at_start + words_line_has(use, parameter.name.text);
        if (score <= best)
            continue;
        best = score;
        variable->name = at_start ? parameter.name : (Name){{0}};
        variable->host_name = declaration_argument(call->site.arguments, i);
        variable->type = parameter.type;
        variable->element_size = parameter.element_size;
        if (!*variable->name.text && !*variable->host_name.text &&
            !(allocation && allocation->name))
            variable->host_name = name_of(phrase("the array of argument %zu", i + 1).text);
    }
    if (allocation && allocation->name && (allocation->described || !*variable->host_name.text))
        variable->host_name = name_of(allocation->name);
    if (allocation && allocation->element_size && !variable->element_size) {
        variable->element_size = allocation->element_size;
        variable->type = name_of(allocation->type);
    }
    if (!*variable->name.text)
        variable->name = variable->host_name;
    if (text_equal(variable->name.text, variable->host_name.text))
        variable->host_name = (Name){{0}};
}

static const char *description_of(SimRegionKind kind) {
    switch (kind) {
    case SIM_REGION_LOCAL: return "a local array";
    case SIM_REGION_SHARED: return "the shared array";
    case SIM_REGION_PARAM: return "a parameter";
    case SIM_REGION_HEAP: return "an array from malloc";
    default: return "an array in device memory";
    }
}

NamedArray words_variable(const CheckLaunch *call, const SimRegion *region, Place use,
                          unsigned access_size) {
    NamedArray variable = {0};
    Declaration local;
    if (region->kind == SIM_REGION_LOCAL) {
        if (declaration_local(call->sources, use, region->size, &local))
            take_declaration(&variable, &local, region->size);
    } else if (region->name && region->kind != SIM_REGION_PARAM) {
        describe_symbol(&variable, call, region, use);
    } else {
        describe_allocation(&variable, call, region, use);
    }
    if (!*variable.name.text)
        variable.name = name_of(description_of(region->kind));
    variable.named = !text_starts(variable.name.text, "a ") &&
                     !text_starts(variable.name.text, "an ") &&
                     !text_starts(variable.name.text, "the ");
    variable.size_is_guessed = !variable.element_size;
    if (variable.size_is_guessed)
        variable.element_size = access_size ? access_size : 1;
    variable.count = region->size / variable.element_size;
    variable.rank = variable.rank ? variable.rank : 1;
    return variable;
}

int64_t words_index(const NamedArray *variable, int64_t byte_offset) {
    int64_t size = (int64_t)variable->element_size;
    return byte_offset / size - (byte_offset % size < 0);
}

Phrase words_element(const NamedArray *variable, int64_t index) {
    if (!variable->named)
        return phrase("element %lld of %s", (long long)index, variable->name.text);
    if (variable->scalar && index == 0)
        return phrase("%s", variable->name.text);
    Phrase subscripts = {{0}};
    for (unsigned i = variable->rank - 1; i > 0; i--) {
        int64_t extent = (int64_t)variable->extents[i];
        subscripts = phrase("[%lld]%s", (long long)(index % extent), subscripts.text);
        index /= extent;
    }
    return phrase("%s[%lld]%s", variable->name.text, (long long)index, subscripts.text);
}

Phrase words_both_names(const NamedArray *variable) {
    if (!*variable->host_name.text)
        return phrase("%s", variable->name.text);
    return phrase("%s (passed as %s)", variable->name.text, variable->host_name.text);
}

const char *words_host_name(const NamedArray *variable) {
    return *variable->host_name.text ? variable->host_name.text : variable->name.text;
}

const char *words_subscriptable(const NamedArray *variable) {
    return variable->named ? variable->name.text : "(unnamed)";
}

Phrase words_sizeof(const NamedArray *variable) {
    if (*variable->type.text)
        return phrase("sizeof(%s)", variable->type.text);
    return phrase("%zu", variable->element_size);
}
