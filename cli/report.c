/* langmol report */
#include "commands.h"
#include "file_visitor.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *input, *output, *failures;
    size_t most, molecules, conformers;
    Report *report;
} Request;

static int parse(Request *request, int count, char **arguments) {
    static const struct option options[] = {{"failed", 1, NULL, 'f'}, {"first", 1, NULL, 'n'}, {0}};
    for (int option; (option = getopt_long(count, arguments, "o:", options, NULL)) != -1;) {
        char *end = NULL;
        if (option == '?')
            return complain(EXIT_USAGE, "see langmol --help");
        if (option != 'n')
            *(option == 'o' ? &request->output : &request->failures) = optarg;
        else if (*optarg == '-' || !(request->most = strtoul(optarg, &end, 10)) || *end)
            return complain(EXIT_USAGE, "--first takes a positive whole number, not \"%s\"", optarg);
    }
    request->input = arguments[optind];
    return optind == count - 1 ? 0 : complain(EXIT_USAGE, "report takes one file of conformers");
}

static langmol_status show(const FileEnsemble *ensemble, void *context, langmol_error *error) {
    (void)error;
    Request *request = context;
    if (request->molecules == request->most)
        return LANGMOL_STOPPED;
    report_add_ensemble(request->report, ensemble);
    request->molecules++;
    request->conformers += (size_t)ensemble->conformers;
    return LANGMOL_OK;
}

static int write_page(Request *request, FILE *page, FILE *failures) {
    const Installation here = locate();
    const char *slash = strrchr(request->input, '/');
    request->report = report_begin(page, slash ? slash + 1 : request->input, here.share);
    if (!request->report)
        return complain(EXIT_FAILURE, "cannot read the page's style and script in %s", here.share);
    if (failures)
        report_add_failures(request->report, failures);
    size_t skipped = 0;
    langmol_error error;
    const langmol_status status =
        langmol_visit_file(request->input, request->most, show, request, &skipped, &error);
    char summary[256];
    snprintf(summary, sizeof summary, "Molecules: %zu. Conformers: %zu. Unreadable records: %zu.%s",
             request->molecules, request->conformers, skipped,
             status == LANGMOL_STOPPED ? " The file has more, which --first N shows." : "");
    const bool written = report_end(request->report, summary) && fflush(page) == 0;
    if (status != LANGMOL_OK && status != LANGMOL_STOPPED)
        return complain(EXIT_FAILURE, "%s", error.message);
    if (request->molecules == 0 && !failures)
        return complain(EXIT_FAILURE, "%s holds no 3D molecules", request->input);
    return written ? complain(0, "wrote %s. %s", request->output, summary)
                   : complain(EXIT_FAILURE, "cannot write %s: %s", request->output, strerror(errno));
}

int command_report(int count, char **arguments) {
    Request request = {.most = 500};
    if (parse(&request, count, arguments) != 0 || !request.input)
        return EXIT_USAGE;
    char beside[PATH_MAX];
    snprintf(beside, sizeof beside, "%s.html", request.input);
    request.output = request.output ? request.output : beside;
    if (strcmp(request.output, request.input) == 0)
        return complain(EXIT_USAGE, "the page would replace its own input");
    if (access(request.input, R_OK) != 0)
        return complain(EXIT_FAILURE, "cannot read %s: %s", request.input, strerror(errno));
    FILE *failures = request.failures ? fopen(request.failures, "re") : NULL;
    if (request.failures && !failures)
        return complain(EXIT_FAILURE, "cannot read %s: %s", request.failures, strerror(errno));
    FILE *page = fopen(request.output, "we");
    const int status = page ? write_page(&request, page, failures)
                            : complain(EXIT_FAILURE, "cannot write %s: %s", request.output, strerror(errno));
    if (page)
        fclose(page);
    if (failures)
        fclose(failures);
    return status;
}
