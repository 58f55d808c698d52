#include "generate/generate.h"

#include "base/error.h"
#include "base/numbers.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

typedef enum { WHOLE, REAL, SEED, STYLE, SEARCH, DEVICE } Kind;

static const struct {
    const char *name;
    Kind kind;
    bool has_auto;
    size_t offset;
    double least, most;
} OPTIONS[] = {
    {"nconf", WHOLE, false, offsetof(langmol_options, conformers), 1, LANGMOL_MAX_CONFORMERS},
    {"style", STYLE, false, 0, 0, 0},
    {"search", SEARCH, false, 0, 0, 0},
    {"prune", REAL, false, offsetof(langmol_options, prune), 0, 100},
    {"seed", SEED, false, 0, 0, 0},
    {"temperature", REAL, true, offsetof(langmol_options, temperature), 0.01, 10},
    {"top-p", REAL, true, offsetof(langmol_options, top_p), 0.001, 1},
    {"min-p", REAL, true, offsetof(langmol_options, min_p), 0, 1},
    {"refine-steps", WHOLE, true, offsetof(langmol_options, refine_steps), 0, 100},
    {"device", DEVICE, false, 0, 0, 0},
    {"threads", WHOLE, true, offsetof(langmol_options, threads), 1, 1024},
    {"timeout", REAL, false, offsetof(langmol_options, timeout), 0, 1e6},
};

langmol_options langmol_default_options(void) {
    return (langmol_options){.conformers = 10,
                             .style = LANGMOL_BIOACTIVE,
                             .prune = 0.15,
                             .seed = 1,
                             .temperature = LANGMOL_AUTO,
                             .top_p = LANGMOL_AUTO,
                             .min_p = LANGMOL_AUTO,
                             .refine_steps = LANGMOL_AUTO,
                             .device = LANGMOL_DEVICE_AUTO,
                             .threads = LANGMOL_AUTO};
}

const char *langmol_option_name(int index) {
    return index >= 0 && index < COUNT_OF(OPTIONS) ? OPTIONS[index].name : NULL;
}

static bool in_range(int option, double value) {
    return value >= OPTIONS[option].least && value <= OPTIONS[option].most &&
           (OPTIONS[option].kind == REAL || value == floor(value));
}

static langmol_status set_number(langmol_options *options, int option, const char *text,
                                 langmol_error *error) {
    /* Whatever locale the host program has set, a decimal point is a point. */
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        return FAIL_NO_MEMORY(error);
    char *end = NULL;
    const double value = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end == text || *end || !in_range(option, value))
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "--%s takes a %snumber from %.10g to %.10g, not \"%s\"",
                    OPTIONS[option].name, OPTIONS[option].kind == WHOLE ? "whole " : "",
                    OPTIONS[option].least, OPTIONS[option].most, text);
    char *field = (char *)options + OPTIONS[option].offset;
    if (OPTIONS[option].kind == WHOLE)
        *(int *)field = (int)value;
    else
        *(double *)field = value;
    return LANGMOL_OK;
}

static langmol_status set_seed(langmol_options *options, const char *text, langmol_error *error) {
    char *end = NULL;
    errno = 0;
    const uint64_t seed = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "--seed takes a whole number from 0 to 2^64 - 1, not \"%s\"",
                    text);
    options->seed = seed;
    return LANGMOL_OK;
}

static langmol_status set_search(langmol_options *options, const char *text, langmol_error *error) {
    static const char *const names[] = {"auto", "plain", "tree", "energy"};
    for (int search = 0; search < COUNT_OF(names); search++) {
        if (strcmp(text, names[search]) == 0) {
            options->search = (langmol_search)search;
            return LANGMOL_OK;
        }
    }
    return FAIL(error, LANGMOL_BAD_ARGUMENT, "--search takes auto, plain, tree or energy, not \"%s\"", text);
}

langmol_status langmol_set_option(langmol_options *options, const char *name, const char *value,
                                  langmol_error *error) {
    int option = 0;
    while (option < COUNT_OF(OPTIONS) && strcmp(OPTIONS[option].name, name) != 0)
        option++;
    if (option == COUNT_OF(OPTIONS))
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "there is no option \"%s\"", name);
    switch (OPTIONS[option].kind) {
    case STYLE:
        if (strcmp(value, "bioactive") != 0 && strcmp(value, "gas") != 0)
            return FAIL(error, LANGMOL_BAD_ARGUMENT, "--style takes bioactive or gas, not \"%s\"", value);
        options->style = strcmp(value, "gas") == 0 ? LANGMOL_GAS : LANGMOL_BIOACTIVE;
        return LANGMOL_OK;
    case DEVICE:
        if (strcmp(value, "auto") != 0 && strcmp(value, "cpu") != 0 && strcmp(value, "cuda") != 0)
            return FAIL(error, LANGMOL_BAD_ARGUMENT, "--device takes auto, cpu or cuda, not \"%s\"", value);
        options->device = strcmp(value, "cpu") == 0    ? LANGMOL_DEVICE_CPU
                          : strcmp(value, "cuda") == 0 ? LANGMOL_DEVICE_CUDA
                                                       : LANGMOL_DEVICE_AUTO;
        return LANGMOL_OK;
    case SEARCH:
        return set_search(options, value, error);
    case SEED:
        return set_seed(options, value, error);
    default:
        return set_number(options, option, value, error);
    }
}

langmol_status options_validate(const langmol_options *options, langmol_error *error) {
    if (options->style > LANGMOL_GAS || options->search > LANGMOL_SEARCH_ENERGY)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "the style or the search is out of range");
    for (int option = 0; option < COUNT_OF(OPTIONS); option++) {
        if (OPTIONS[option].kind > REAL)
            continue;
        const char *field = (const char *)options + OPTIONS[option].offset;
        const double value = OPTIONS[option].kind == WHOLE ? *(const int *)field : *(const double *)field;
        if (!in_range(option, value) && !(OPTIONS[option].has_auto && value == LANGMOL_AUTO))
            return FAIL(error, LANGMOL_BAD_ARGUMENT, "%s is out of range", OPTIONS[option].name);
    }
    return LANGMOL_OK;
}
