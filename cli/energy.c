/* langmol energy */
#include "commands.h"
#include "file_visitor.h"

#include <getopt.h>
#include <stdlib.h>

typedef struct {
    langmol_model *model;
    size_t molecules;
    float energies[LANGMOL_MAX_CONFORMERS];
} Request;

static langmol_status print_energies(const FileEnsemble *ensemble, void *context, langmol_error *error) {
    Request *request = context;
    const langmol_status status =
        langmol_energies(request->energies, ensemble->coordinates, ensemble->conformers, request->model,
                         ensemble->molecule, error);
    for (int c = 0; c < ensemble->conformers && status == LANGMOL_OK; c++)
        printf("%.3f\t%d\t%s\n", request->energies[c], c + 1, ensemble->title);
    request->molecules += status == LANGMOL_OK;
    return status;
}

int command_energy(int count, char **arguments) {
    static const struct option options[] = {{"model", 1, NULL, 'm'}, {0}};
    const char *folder = NULL;
    for (int option; (option = getopt_long(count, arguments, "", options, NULL)) != -1; folder = optarg)
        if (option == '?')
            return complain(EXIT_USAGE, "see langmol --help");
    if (optind != count - 1)
        return complain(EXIT_USAGE, "energy takes one file of conformers");
    Request request = {0};
    langmol_error error;
    size_t skipped = 0;
    langmol_status status = langmol_model_load(&request.model, folder, &error);
    if (status == LANGMOL_OK)
        status = langmol_visit_file(arguments[optind], 0, print_energies, &request, &skipped, &error);
    langmol_model_free(request.model);
    if (status != LANGMOL_OK)
        return complain(EXIT_FAILURE, "%s", error.message);
    if (fflush(stdout) != 0)
        return complain(EXIT_FAILURE, "cannot write the energies");
    if (request.molecules == 0 && skipped == 0)
        return complain(EXIT_FAILURE, "%s holds no 3D molecules", arguments[optind]);
    return skipped ? EXIT_FAILURE : 0;
}
