/* langmol pack, label and train, which share their way of reading molecules. */
#include "commands.h"
#include "langmol.h"

#ifdef WITH_OPENBABEL
#include "file_visitor.h"
#endif

#include <getopt.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const SOURCE_NAMES[] = {"bioactive", "gas", "dft", "any", NULL};
static const char *const NETWORK_NAMES[] = {"decoder", "refiner", "energy", NULL};
static const char *const VOCABULARY_NAMES[] = {"compact", "text", NULL};
static const char *const DEVICE_NAMES[] = {"auto", "cpu", "cuda", NULL};

typedef struct {
    const char *path;
    langmol_source source;
    bool validates;
} Input;

typedef enum { PACKING, LABELLING, TRAINING } Task;

typedef struct {
    langmol_training training;
    Input *inputs;
    int input_count;
    langmol_source source;
    langmol_dataset *data, *validation;
    double shake;
    size_t skipped;
} Request;

static int find_name(const char *const *names, const char *name) {
    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return -1;
}

/* Returns what the option wants if the value is not that, else NULL. */
static const char *take_option(Request *request, int option, const char *value) {
    langmol_training *training = &request->training;
    char *end = NULL;
    const double number = strtod(value, &end);
    const bool positive = end != value && !*end && number > 0 && number < 1e9;
    const bool whole = end != value && !*end && number >= 0 && number < 1e9 && number == floor(number);
    const int source = find_name(SOURCE_NAMES, value), network = find_name(NETWORK_NAMES, value);
    switch (option) {
    case 'o':
        training->folder = value;
        return NULL;
    case 'f':
        training->from = value;
        return NULL;
    case 'c':
        training->config = value;
        return NULL;
    case 'y':
        training->vocabulary = (langmol_vocabulary)find_name(VOCABULARY_NAMES, value);
        return find_name(VOCABULARY_NAMES, value) >= 0 ? NULL : "compact or text";
    case 'd':
        training->device = (langmol_device)find_name(DEVICE_NAMES, value);
        return find_name(DEVICE_NAMES, value) >= 0 ? NULL : "auto, cpu or cuda";
    case 'k':
        request->shake = number;
        return (positive || whole) && number <= 0.1 ? NULL : "a length from 0 to 0.1";
    case 'm':
        training->minutes = number;
        return positive ? NULL : "a positive number";
    case 'r':
        training->learning_rate = number;
        return positive ? NULL : "a positive number";
    case 'n':
        training->steps = whole ? (long)number : 0;
        return whole && positive ? NULL : "a positive whole number";
    case 't':
        training->threads = whole ? (int)number : 0;
        return whole && positive ? NULL : "a positive whole number";
    case 'e':
        training->seed = whole ? (uint64_t)number : 0;
        return whole ? NULL : "a whole number below a billion";
    case 's':
        request->source = (langmol_source)source;
        return source >= 0 ? NULL : "bioactive, gas, dft or any";
    case 'l':
        for (int n = 0; n < LANGMOL_NETWORKS; n++)
            training->frozen[n] = n != network;
        return network >= 0 ? NULL : "decoder, refiner or energy";
    default:
        request->inputs[request->input_count++] = (Input){value, request->source, option == 'v'};
        return NULL;
    }
}

static int parse(Request *request, int count, char **arguments, Task task) {
    static const struct option labelling_options[] = {{"source", 1, NULL, 's'}, {"shake", 1, NULL, 'k'}, {0}};
    static const struct option packing_options[] = {{"source", 1, NULL, 's'}, {0}};
    static const struct option training_options[] = {{"source", 1, NULL, 's'},
                                                     {"from", 1, NULL, 'f'},
                                                     {"minutes", 1, NULL, 'm'},
                                                     {"steps", 1, NULL, 'n'},
                                                     {"valid", 1, NULL, 'v'},
                                                     {"only", 1, NULL, 'l'},
                                                     {"rate", 1, NULL, 'r'},
                                                     {"seed", 1, NULL, 'e'},
                                                     {"threads", 1, NULL, 't'},
                                                     {"config", 1, NULL, 'c'},
                                                     {"vocabulary", 1, NULL, 'y'},
                                                     {"device", 1, NULL, 'd'},
                                                     {0}};
    const struct option *options = task == TRAINING    ? training_options
                                   : task == LABELLING ? labelling_options
                                                       : packing_options;
    for (int option, index = 0; (option = getopt_long(count, arguments, "-o:", options, &index)) != -1;) {
        if (option == '?')
            return complain(EXIT_USAGE, "see langmol --help");
        const char *wanted = take_option(request, option, optarg);
        if (wanted)
            return complain(EXIT_USAGE, "--%s takes %s, not \"%s\"", options[index].name, wanted, optarg);
    }
    if (!request->training.folder || request->input_count == 0)
        return complain(EXIT_USAGE, "%s needs input files and -o; see langmol --help", arguments[0]);
    return 0;
}

#ifdef WITH_OPENBABEL
typedef struct {
    langmol_dataset *dataset;
    langmol_source source;
} Destination;

static langmol_status add_ensemble(const FileEnsemble *ensemble, void *context, langmol_error *error) {
    const Destination *to = context;
    const langmol_status status = langmol_dataset_add(to->dataset, ensemble->molecule, ensemble->coordinates,
                                                      ensemble->conformers, to->source, error);
    return status == LANGMOL_OK && ensemble->energies && to->source == LANGMOL_SOURCE_GAS
               ? langmol_dataset_add_energies(to->dataset, ensemble->energies, error)
               : status;
}
#endif

static langmol_status read_into(langmol_dataset *dataset, Request *request, Input input,
                                langmol_error *error) {
#ifdef WITH_OPENBABEL
    if (!langmol_is_pack(input.path))
        return langmol_visit_file(input.path, 0, add_ensemble, &(Destination){dataset, input.source},
                                  &request->skipped, error);
#else
    (void)request;
#endif
    return langmol_dataset_read(dataset, input.path, error);
}

static int read_input(Request *request, Input input) {
    langmol_dataset **dataset = input.validates ? &request->validation : &request->data;
    langmol_error error;
    if (!*dataset && langmol_dataset_new(dataset, &error) != LANGMOL_OK)
        return complain(EXIT_FAILURE, "%s", error.message);
    const size_t before = langmol_dataset_size(*dataset);
    if (read_into(*dataset, request, input, &error) != LANGMOL_OK)
        return complain(EXIT_FAILURE, "%s", error.message);
    return langmol_dataset_size(*dataset) > before
               ? 0
               : complain(EXIT_FAILURE, "%s holds no 3D molecules", input.path);
}

static volatile sig_atomic_t interrupted;

static void note_interruption(int signal) {
    interrupted = signal;
}

static bool is_interrupted(void *context) {
    (void)context;
    return interrupted;
}

static void print_progress(const langmol_progress *progress, void *context) {
    (void)context;
    fprintf(stderr, "step %ld, %.1f min", progress->step, progress->seconds / 60);
    if (isfinite(progress->seconds_left))
        fprintf(stderr, ", %.1f min left", progress->seconds_left / 60);
    for (int network = 0; network < LANGMOL_NETWORKS; network++) {
        if (isfinite(progress->training_loss[network]))
            fprintf(stderr, " | %s loss %.4f", NETWORK_NAMES[network], progress->training_loss[network]);
        for (int source = 0, shown = 0; source <= LANGMOL_SOURCE_ANY; source++) {
            const double loss = progress->validation_loss[network][source];
            if (isfinite(loss) && !shown++)
                fprintf(stderr, " | %s validation", NETWORK_NAMES[network]);
            if (isfinite(loss))
                fprintf(stderr, " %.4f (%s)", loss, SOURCE_NAMES[source]);
        }
    }
    fputc('\n', stderr);
}

static bool keep_labelling(size_t done, size_t failed, void *data) {
    if (done % 200 == 0 || done == langmol_dataset_size(data))
        fprintf(stderr, "molecules labelled: %zu of %zu; conformers that xtb failed on: %zu\n", done,
                langmol_dataset_size(data), failed);
    return !interrupted;
}

static int finish(Request *request, Task task) {
    if (!request->data)
        return complain(EXIT_USAGE, "there are only validation files");
    complain(0, "molecules read: %zu; records skipped: %zu", langmol_dataset_size(request->data),
             request->skipped);
    request->training.report = print_progress;
    request->training.should_stop = is_interrupted;
    const struct sigaction once = {.sa_handler = note_interruption,
                                   .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    if (task != PACKING) {
        sigaction(SIGINT, &once, NULL);
        sigaction(SIGTERM, &once, NULL);
    }
    langmol_error error;
    const char *output = request->training.folder;
    const langmol_status status =
        task == TRAINING ? langmol_train(&request->training, request->data, request->validation, &error)
        : task == LABELLING
            ? langmol_label(request->data, request->shake, output, keep_labelling, request->data, &error)
            : langmol_dataset_write(request->data, output, &error);
    if (status != LANGMOL_OK)
        return complain(interrupted ? 128 + interrupted : EXIT_FAILURE, "%s", error.message);
    return complain(0, task == TRAINING ? "the run is complete; use it with --model %s" : "wrote %s", output);
}

static int run(int count, char **arguments, Task task) {
    Request request = {.training = langmol_default_training(),
                       .inputs = calloc((size_t)count, sizeof(Input)),
                       .source = LANGMOL_SOURCE_ANY};
    int status =
        request.inputs ? parse(&request, count, arguments, task) : complain(EXIT_FAILURE, "out of memory");
    for (int i = 0; i < request.input_count && status == 0; i++)
        status = read_input(&request, request.inputs[i]);
    if (status == 0)
        status = finish(&request, task);
    langmol_dataset_free(request.data);
    langmol_dataset_free(request.validation);
    free(request.inputs);
    return status;
}

int command_pack(int count, char **arguments) {
    return run(count, arguments, PACKING);
}

int command_label(int count, char **arguments) {
    return run(count, arguments, LABELLING);
}

int command_train(int count, char **arguments) {
    return run(count, arguments, TRAINING);
}
