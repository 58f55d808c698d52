/* langmol eval: coverage and AMR as Ganea et al. (2021) define them, and what a refiner changed. */
#include "commands.h"
#include "shelf.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REFERENCE, GENERATED, BEFORE, FILES };
enum { COV_R, AMR_R, COV_P, AMR_P, FIGURES };

typedef struct {
    const char *paths[FILES];
    double delta, tau;
    int threads;
    bool json;
    Shelf shelves[FILES];
    int molecules;
    const char **titles;
    langmol_comparison *pairs[FILES]; /* with the reference, per molecule */
    double *values;                   /* [FIGURES][molecules] */
} Request;

typedef struct {
    double mean[FIGURES], median[FIGURES];
    int failed;
    long paired, improved, downgraded;
} Result;

static int parse(Request *request, int count, char **arguments) {
    static const struct option options[] = {{"delta", 1, NULL, 'd'},   {"before", 1, NULL, 'b'},
                                            {"tau", 1, NULL, 'u'},     {"json", 0, NULL, 'j'},
                                            {"threads", 1, NULL, 't'}, {0}};
    for (int option, index = 0; (option = getopt_long(count, arguments, "", options, &index)) != -1;) {
        char *end = NULL;
        const double number = optarg ? strtod(optarg, &end) : 0;
        if (option == '?')
            return complain(EXIT_USAGE, "see langmol --help");
        if (option == 'j')
            request->json = true;
        else if (option == 'b')
            request->paths[BEFORE] = optarg;
        else if (!end || end == optarg || *end || !(number >= 0 && number < 1e6) ||
                 (option == 't' && (number < 1 || number != floor(number))))
            return complain(EXIT_USAGE, "--%s takes %s, not \"%s\"", options[index].name,
                            option == 't' ? "a positive whole number" : "a length in angstroms", optarg);
        else if (option == 't')
            request->threads = (int)number;
        else
            *(option == 'd' ? &request->delta : &request->tau) = number;
    }
    if (optind != count - 2)
        return complain(EXIT_USAGE, "eval takes a reference file and a generated one");
    request->paths[REFERENCE] = arguments[optind];
    request->paths[GENERATED] = arguments[optind + 1];
    return 0;
}

static int read_files(Request *request) {
    langmol_error error;
    for (int f = 0; f < (request->paths[BEFORE] ? FILES : BEFORE); f++) {
        if (shelf_read(&request->shelves[f], request->paths[f], &error) != LANGMOL_OK)
            return complain(EXIT_FAILURE, "%s", error.message);
        if (request->shelves[f].count == 0)
            return complain(EXIT_FAILURE, "%s holds no 3D molecules", request->paths[f]);
    }
    return 0;
}

static int list_molecules(Request *request) {
    const Shelf *reference = &request->shelves[REFERENCE];
    request->titles = calloc(reference->count, sizeof *request->titles);
    request->values = calloc(reference->count, FIGURES * sizeof *request->values);
    for (int f = GENERATED; f < FILES; f++)
        request->pairs[f] = calloc(reference->count, sizeof(langmol_comparison));
    if (!request->titles || !request->values || !request->pairs[GENERATED] || !request->pairs[BEFORE])
        return complain(EXIT_FAILURE, "out of memory");
    for (size_t i = 0; i < reference->count; i++)
        if (i == 0 || strcmp(reference->items[i].title, reference->items[i - 1].title) != 0)
            request->titles[request->molecules++] = reference->items[i].title;
    return 0;
}

static int compare(Request *request, int file) {
    size_t matched = 0;
    for (int m = 0; m < request->molecules; m++) {
        langmol_comparison *pair = &request->pairs[file][m];
        pair->reference =
            shelf_find(&request->shelves[REFERENCE], request->titles[m], &pair->reference_count);
        pair->generated = shelf_find(&request->shelves[file], request->titles[m], &pair->generated_count);
        matched += (size_t)pair->generated_count;
    }
    if (matched == 0)
        return complain(EXIT_FAILURE, "molecules are matched by title, and %s has none of the reference's",
                        request->paths[file]);
    langmol_error error;
    if (langmol_compare(request->pairs[file], request->molecules, request->threads, &error) != LANGMOL_OK)
        return complain(EXIT_FAILURE, "%s", error.message);
    for (int m = 0; m < request->molecules; m++)
        if (request->pairs[file][m].outcome.status != LANGMOL_OK)
            complain(0, "\"%s\" in %s: %s", request->titles[m], request->paths[file],
                     request->pairs[file][m].outcome.message);
    return 0;
}

static long total_of(const langmol_conformers *runs, int run_count) {
    long total = 0;
    for (int r = 0; r < run_count; r++)
        total += runs[r].count;
    return total;
}

static void score_side(double *coverage, double *mean, const langmol_conformers *runs, int run_count,
                       double delta) {
    const double share = 1 / (double)total_of(runs, run_count);
    *coverage = *mean = 0;
    for (const langmol_conformers *run = runs; run < runs + run_count; run++) {
        for (int c = 0; c < run->count; c++) {
            *coverage += run->nearest[c] < delta ? 100 * share : 0;
            *mean += run->nearest[c] * share;
        }
    }
}

/* Those that are not numbers go last. */
static int by_value(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

/* A molecule that failed has no coverage, and is left out of the AMR. */
static void score(Result *result, const Request *request) {
    double *values[FIGURES];
    for (int f = 0; f < FIGURES; f++)
        values[f] = request->values + (size_t)f * request->molecules;
    for (int m = 0; m < request->molecules; m++) {
        const langmol_comparison *pair = &request->pairs[GENERATED][m];
        values[AMR_R][m] = values[AMR_P][m] = NAN;
        result->failed += pair->outcome.status != LANGMOL_OK;
        if (pair->outcome.status != LANGMOL_OK)
            continue;
        score_side(&values[COV_R][m], &values[AMR_R][m], pair->reference, pair->reference_count,
                   request->delta);
        score_side(&values[COV_P][m], &values[AMR_P][m], pair->generated, pair->generated_count,
                   request->delta);
    }
    for (int f = 0; f < FIGURES; f++) {
        const int count = request->molecules - (f == AMR_R || f == AMR_P ? result->failed : 0);
        qsort(values[f], (size_t)request->molecules, sizeof(double), by_value);
        for (int m = 0; m < count; m++)
            result->mean[f] += values[f][m] / count;
        result->median[f] = (values[f][(count - 1) / 2] + values[f][count / 2]) / 2;
    }
}

/* Each conformer goes with the one that has its place among the molecule's in the other file. */
static void count_changes(Result *result, const Request *request, int molecule) {
    const langmol_comparison *after = &request->pairs[GENERATED][molecule],
                             *before = &request->pairs[BEFORE][molecule];
    if (after->outcome.status != LANGMOL_OK || before->outcome.status != LANGMOL_OK)
        return;
    if (total_of(after->generated, after->generated_count) !=
        total_of(before->generated, before->generated_count)) {
        complain(0, "\"%s\" is left out of the rates: its number of conformers changed",
                 request->titles[molecule]);
        return;
    }
    const langmol_conformers *old = before->generated;
    for (int r = 0, at = 0; r < after->generated_count; r++) {
        for (int c = 0; c < after->generated[r].count; c++, at++) {
            if (at == old->count) {
                old++;
                at = 0;
            }
            const double change = after->generated[r].nearest[c] - old->nearest[at];
            result->paired++;
            result->improved += change < -request->tau;
            result->downgraded += change > request->tau;
        }
    }
}

static void print(const Result *result, const Request *request) {
    static const char *const keys[FIGURES] = {"cov_r", "amr_r", "cov_p", "amr_p"};
    const double *mean = result->mean, *median = result->median;
    const double improved = 100 * (double)result->improved / (double)result->paired,
                 downgraded = 100 * (double)result->downgraded / (double)result->paired;
    if (request->json) {
        printf("{\"molecules\": %d, \"failed\": %d, \"delta\": %g", request->molecules, result->failed,
               request->delta);
        for (int f = 0; f < FIGURES; f++)
            printf(", \"%s\": %.5f, \"%s_median\": %.5f", keys[f], mean[f], keys[f], median[f]);
        if (result->paired)
            printf(", \"tau\": %g, \"paired\": %ld, \"improved\": %.3f, \"downgraded\": %.3f", request->tau,
                   result->paired, improved, downgraded);
        puts("}");
        return;
    }
    printf("Molecules: %d. Failed: %d. Covered within %g A.\n"
           "             COV, %%          AMR, A\n"
           "             mean  median    mean  median\n",
           request->molecules, result->failed, request->delta);
    for (int f = COV_R; f < FIGURES; f += 2)
        printf("%-9s %7.2f %7.2f %7.3f %7.3f\n", f == COV_R ? "Recall" : "Precision", mean[f], median[f],
               mean[f + 1], median[f + 1]);
    if (result->paired)
        printf("Of %ld conformers, %.2f%% improved and %.2f%% were downgraded by more than %g A.\n",
               result->paired, improved, downgraded, request->tau);
}

static int evaluate(Request *request) {
    /* The generated file goes last, since both leave their results with the reference. */
    if (read_files(request) || list_molecules(request) ||
        (request->paths[BEFORE] && compare(request, BEFORE)) || compare(request, GENERATED))
        return EXIT_FAILURE;
    Result result = {0};
    score(&result, request);
    for (int m = 0; m < request->molecules && request->paths[BEFORE]; m++)
        count_changes(&result, request, m);
    if (result.failed == request->molecules || (request->paths[BEFORE] && !result.paired))
        return complain(EXIT_FAILURE, "no molecule could be compared");
    print(&result, request);
    if (fflush(stdout) != 0)
        return complain(EXIT_FAILURE, "cannot write the result");
    size_t skipped = 0;
    for (int f = 0; f < FILES; f++)
        skipped += request->shelves[f].skipped;
    return skipped ? complain(EXIT_FAILURE, "the figures lack the records that were skipped: %zu", skipped)
                   : 0;
}

int command_eval(int count, char **arguments) {
    Request request = {.delta = 0.75, .tau = 0.05, .threads = LANGMOL_AUTO};
    const int status = parse(&request, count, arguments) ? EXIT_USAGE : evaluate(&request);
    for (int f = 0; f < FILES; f++) {
        shelf_free(&request.shelves[f]);
        free(request.pairs[f]);
    }
    free(request.titles);
    free(request.values);
    return status;
}
