/* langmol: 3D conformer ensembles from molecular graphs.
 *
 * Functions that can fail return a status and describe the failure in their `error`, which may be NULL.
 * Lengths are in angstroms and atom indices start at 0. */
#ifndef LANGMOL_H
#define LANGMOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define LANGMOL_VERSION "0.3.0"
#define LANGMOL_MAX_ATOMS 2000 /* hydrogens included */
#define LANGMOL_MAX_CONFORMERS 10000
#define LANGMOL_MAX_ISOMERS 64

/* ---- Errors ---- */

typedef enum {
    LANGMOL_OK,
    LANGMOL_BAD_ARGUMENT,
    LANGMOL_BAD_MOLECULE,
    LANGMOL_BAD_FILE,
    LANGMOL_NO_MEMORY,
    LANGMOL_IMPOSSIBLE_STEREO,
    LANGMOL_GAVE_UP,
    LANGMOL_STOPPED
} langmol_status;

typedef struct {
    langmol_status status;
    char message[508];
} langmol_error;

/* ---- Molecules ---- */

typedef struct {
    int element; /* atomic number */
    int charge;
    int isotope;            /* mass number, or 0 */
    int implicit_hydrogens; /* for training data only: generation needs every hydrogen as an atom */
} langmol_atom;

typedef struct {
    int first, second;
    int order; /* 1 to 3, in a Kekule form */
    bool aromatic;
} langmol_bond;

typedef enum {
    LANGMOL_ANTICLOCKWISE, /* seen from atoms[0], the others run anticlockwise round `centre` */
    LANGMOL_SQUARE_PLANAR, /* the atoms run round `centre` in this order */
    LANGMOL_CIS,           /* the rest give the dihedral of the four atoms, of which the middle two */
    LANGMOL_TRANS,         /* are the ends of a double bond or a cumulene */
    LANGMOL_TWIST_PLUS,
    LANGMOL_TWIST_MINUS
} langmol_stereo_kind;

#define LANGMOL_LONE_PAIR (-1) /* stands for the fourth neighbour of a pyramidal centre */

typedef struct {
    langmol_stereo_kind kind;
    int centre;
    int atoms[4];
} langmol_stereo;

/* An atom that is held in place. Together they are a core: three or more heavy atoms, bonded together. */
typedef struct {
    int atom;
    float position[3];
} langmol_anchor;

typedef struct {
    int atom_count, bond_count, stereo_count, anchor_count;
    const langmol_atom *atoms;
    const langmol_bond *bonds;
    const langmol_stereo *stereo;
    const langmol_anchor *anchors;
} langmol_molecule;

/* The distinct ways to fix a molecule's open stereo. Generating shows which of them can exist. */
typedef struct {
    int count, stereo_count;
    bool truncated;         /* there are more than LANGMOL_MAX_ISOMERS */
    langmol_stereo *stereo; /* [count][stereo_count], the molecule's own marks included */
} langmol_isomers;

langmol_status langmol_list_isomers(langmol_isomers *isomers, const langmol_molecule *molecule,
                                    langmol_error *error);
void langmol_isomers_free(langmol_isomers *isomers);

/* ---- Options ---- */

typedef enum { LANGMOL_BIOACTIVE, LANGMOL_GAS } langmol_style;
typedef enum { LANGMOL_DEVICE_AUTO, LANGMOL_DEVICE_CPU, LANGMOL_DEVICE_CUDA } langmol_device;

typedef enum {
    LANGMOL_SEARCH_AUTO,  /* the tree for bioactive shapes, the energy for gas-phase ones */
    LANGMOL_SEARCH_PLAIN, /* independent samples */
    LANGMOL_SEARCH_TREE,  /* more samples, without repeats, of which the most useful are kept */
    LANGMOL_SEARCH_ENERGY /* the low minima of the learned energy */
} langmol_search;

#define LANGMOL_AUTO (-1) /* the style's or the model's own value */

typedef struct {
    int conformers;
    langmol_style style;
    double prune;
    uint64_t seed;
    double temperature, top_p, min_p;
    int refine_steps;
    langmol_device device;
    int threads;
    double timeout; /* seconds per molecule, or 0 */
    langmol_search search;
    bool energies; /* work them out even where the search does not */
    /* For text models. `on_text` may be NULL; it is called on the generating thread with each raw sample. */
    bool unconstrained; /* the model writes the topology too, and may get it wrong */
    void (*on_text)(const langmol_molecule *molecule, const char *text, void *context);
    void *context;
} langmol_options;

langmol_options langmol_default_options(void);

/* The names that langmol_set_option takes, such as "nconf" and "top-p"; NULL past the last. */
const char *langmol_option_name(int index);
langmol_status langmol_set_option(langmol_options *options, const char *name, const char *value,
                                  langmol_error *error);

/* ---- Models ---- */

typedef struct langmol_model langmol_model;

/* `folder` is NULL or "default" for the shipped weights. Threads may share a model. */
langmol_status langmol_model_load(langmol_model **model, const char *folder, langmol_error *error);
void langmol_model_free(langmol_model *model);
const char *langmol_model_folder(const langmol_model *model);
bool langmol_model_is_text(const langmol_model *model);
const char *langmol_kernels_name(void);
/* Opens the GPU on first use and checks it against the CPU. Returns its name, or NULL if none is usable or
 * it has failed since. */
const char *langmol_gpu_name(langmol_error *error);

/* ---- Generating ---- */

typedef struct {
    int count, atom_count;
    float *coordinates; /* [count][atom_count][3], best first, atoms in the input's order */
    float *scores;      /* [count], -ln of each conformer's probability; lower is better */
    const char *method; /* "model", or the fallback's name */
    float *energies;    /* [count], in kcal/mol above the lowest; NULL if not worked out or not covered */
} langmol_ensemble;

langmol_status langmol_generate(langmol_ensemble *ensemble, const langmol_model *model,
                                const langmol_molecule *molecule, const langmol_options *options,
                                langmol_error *error);
void langmol_ensemble_free(langmol_ensemble *ensemble);

/* Generates on worker threads and hands the results back in the order of submission.
 * One thread pushes and pops. The model, and each molecule until it is popped, must stay alive. */
typedef struct langmol_queue langmol_queue;

langmol_status langmol_queue_open(langmol_queue **queue, const langmol_model *model,
                                  const langmol_options *options, langmol_error *error);
bool langmol_queue_is_full(const langmol_queue *queue);
langmol_status langmol_queue_push(langmol_queue *queue, const langmol_molecule *molecule,
                                  langmol_error *error);
/* Waits for the oldest molecule and returns what langmol_generate would. */
langmol_status langmol_queue_pop(langmol_queue *queue, langmol_ensemble *ensemble, langmol_error *error);
void langmol_queue_close(langmol_queue *queue);

/* ---- Refining ---- */

/* Polishes any program's conformers, [count][atom_count][3], in place. Each keeps its frame and the stereo
 * that its coordinates have. `faults` [count] gets NULL for each that was refined, and for each that had to
 * stay as it was, the reason. Of the options, the style, the refiner's steps and LANGMOL_SEARCH_ENERGY count.
 */
langmol_status langmol_refine(float *coordinates, const char **faults, int count, const langmol_model *model,
                              const langmol_molecule *molecule, const langmol_options *options,
                              langmol_error *error);

/* The learned energy of conformers as they are, in kcal/mol above the lowest of them. The parts of a salt do
 * not act on each other. */
langmol_status langmol_energies(float *energies, const float *coordinates, int count,
                                const langmol_model *model, const langmol_molecule *molecule,
                                langmol_error *error);

/* ---- Evaluating ---- */

/* Conformers that share one atom order. */
typedef struct {
    const langmol_molecule *molecule;
    int count;
    const float *coordinates; /* [count][atom_count][3] */
    float *nearest;           /* [count]: gets the RMSD to the nearest conformer of the other side */
} langmol_conformers;

typedef struct {
    const langmol_conformers *reference, *generated;
    int reference_count, generated_count;
    langmol_error outcome; /* LANGMOL_BAD_MOLECULE if they are not all one molecule */
} langmol_comparison;

/* RMSD is over heavy atoms, after superposition, and the least over the graph's symmetries. */
langmol_status langmol_compare(langmol_comparison *comparisons, int count, int threads, langmol_error *error);

/* ---- Training ---- */

typedef enum {
    LANGMOL_SOURCE_BIOACTIVE, /* protein-bound poses */
    LANGMOL_SOURCE_GAS,       /* GFN2-xTB ensembles */
    LANGMOL_SOURCE_DFT,       /* DFT minima, which give the bioactive style its bond lengths and angles */
    LANGMOL_SOURCE_ANY        /* teaches every style */
} langmol_source;

typedef struct langmol_dataset langmol_dataset;

langmol_status langmol_dataset_new(langmol_dataset **dataset, langmol_error *error);
void langmol_dataset_free(langmol_dataset *dataset);
/* Copies an ensemble, [conformers][atom_count][3]. Its stereo is read from the coordinates. */
langmol_status langmol_dataset_add(langmol_dataset *dataset, const langmol_molecule *molecule,
                                   const float *coordinates, int conformers, langmol_source source,
                                   langmol_error *error);
/* Says that the newest ensemble's conformers are GFN2-xTB minima with these energies, in kcal/mol. */
langmol_status langmol_dataset_add_energies(langmol_dataset *dataset, const float *energies,
                                            langmol_error *error);
size_t langmol_dataset_size(const langmol_dataset *dataset);
bool langmol_is_pack(const char *path);
langmol_status langmol_dataset_read(langmol_dataset *dataset, const char *path, langmol_error *error);
langmol_status langmol_dataset_write(const langmol_dataset *dataset, const char *path, langmol_error *error);

/* Writes `data` to the pack at `path` with a GFN2-xTB energy and gradient for each conformer, carrying on
 * from what that pack holds. Every fourth conformer first has its atoms moved at random by `shake` along each
 * axis. `keep_going` is asked after each molecule, and may be NULL. Needs the xtb library. */
langmol_status langmol_label(const langmol_dataset *data, double shake, const char *path,
                             bool (*keep_going)(size_t done, size_t failed_conformers, void *context),
                             void *context, langmol_error *error);

typedef enum { LANGMOL_DECODER, LANGMOL_REFINER, LANGMOL_ENERGY, LANGMOL_NETWORKS } langmol_network;

typedef struct {
    long step;
    double seconds, seconds_left;
    double training_loss[LANGMOL_NETWORKS]; /* NAN where not measured */
    double validation_loss[LANGMOL_NETWORKS][LANGMOL_SOURCE_ANY + 1];
} langmol_progress;

typedef enum { LANGMOL_COMPACT, LANGMOL_TEXT } langmol_vocabulary;

typedef struct {
    const char *folder; /* gets the model and the checkpoint; an unfinished run in it is resumed */
    const char *from;   /* the model to start from, or NULL for random weights */
    double minutes;     /* the run's length, unless `steps` is positive */
    long steps;
    double learning_rate; /* a multiple of the built-in rates, or LANGMOL_AUTO */
    bool frozen[LANGMOL_NETWORKS];
    uint64_t seed;
    int threads;
    void (*report)(const langmol_progress *progress, void *context); /* at each checkpoint; may be NULL */
    bool (*should_stop)(void *context); /* true saves a checkpoint and ends the call; may be NULL */
    void *context;
    const char *config;            /* a JSON file of sizes and settings, or NULL */
    langmol_vocabulary vocabulary; /* of a model that starts from random weights */
    langmol_device device;
} langmol_training;

langmol_training langmol_default_training(void);
/* Without `validation`, a few of the molecules are held out for it. */
langmol_status langmol_train(const langmol_training *training, const langmol_dataset *data,
                             const langmol_dataset *validation, langmol_error *error);
/* Writes to `folder` the first of the `models`, with the others' decoders as its partners, in half precision.
 */
langmol_status langmol_merge(const char *const *models, int count, const char *folder, langmol_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
