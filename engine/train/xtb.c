#include "train/xtb.h"

#include "base/error.h"

#include <dlfcn.h>
#include <pthread.h>

#define XTB_LIBRARY "libxtb.so.6"
static const double BOHR = 0.529177210903, HARTREE = 627.509474;
static const double ACCURACY = 30; /* loosens convergence to what the learned energy cannot resolve anyway */

typedef void *Handle;

static struct {
    Handle (*newEnvironment)(void), (*newCalculator)(void), (*newResults)(void);
    Handle (*newMolecule)(Handle, const int *count, const int *elements, const double *positions,
                          const double *charge, const int *unpaired, const double *lattice,
                          const bool *periodic);
    void (*delEnvironment)(Handle *), (*delCalculator)(Handle *), (*delResults)(Handle *),
        (*delMolecule)(Handle *);
    int (*checkEnvironment)(Handle);
    void (*setVerbosity)(Handle, int), (*setAccuracy)(Handle, Handle calculator, double);
    void (*loadGFN2xTB)(Handle, Handle molecule, Handle calculator, char *file);
    void (*singlepoint)(Handle, Handle molecule, Handle calculator, Handle results);
    void (*getEnergy)(Handle, Handle results, double *), (*getGradient)(Handle, Handle results, double *);
    bool loaded;
} xtb;

#define FIND(name) (xtb.name = (__typeof__(xtb.name))dlsym(library, "xtb_" #name))

static void load(void) {
    void *library = dlopen(XTB_LIBRARY, RTLD_LAZY);
    xtb.loaded = library && FIND(newEnvironment) && FIND(newCalculator) && FIND(newResults) &&
                 FIND(newMolecule) && FIND(delEnvironment) && FIND(delCalculator) && FIND(delResults) &&
                 FIND(delMolecule) && FIND(checkEnvironment) && FIND(setVerbosity) && FIND(setAccuracy) &&
                 FIND(loadGFN2xTB) && FIND(singlepoint) && FIND(getEnergy) && FIND(getGradient);
    /* On matrices this small its threads cost more than they save. */
    const char *const limits[] = {"omp_set_num_threads", "openblas_set_num_threads"};
    for (int l = 0; l < COUNT_OF(limits) && xtb.loaded; l++) {
        void (*set_threads)(int) = (void (*)(int))dlsym(library, limits[l]);
        if (set_threads)
            set_threads(1);
    }
}

langmol_status xtb_load(langmol_error *error) {
    static pthread_once_t tried = PTHREAD_ONCE_INIT;
    pthread_once(&tried, load);
    return xtb.loaded ? LANGMOL_OK
                      : FAIL(error, LANGMOL_BAD_FILE,
                             "cannot load " XTB_LIBRARY "; install it (apt install libxtb6)");
}

double xtb_calculate(Arena *arena, Vec3 *gradient, const langmol_molecule *molecule, const Vec3 *xyz) {
    const int n = molecule->atom_count;
    int *elements = NEW_UNSET(arena, int, n), electrons = 0;
    double *positions = NEW_UNSET(arena, double, 3 * n), *slopes = NEW(arena, double, 3 * n), charge = 0;
    for (int i = 0; i < n; i++) {
        if (molecule->atoms[i].implicit_hydrogens)
            return NAN;
        elements[i] = molecule->atoms[i].element;
        charge += molecule->atoms[i].charge;
        electrons += elements[i] - molecule->atoms[i].charge;
    }
    for (int i = 0; i < 3 * n; i++)
        positions[i] = ((const float *)xyz)[i] / BOHR;
    Handle environment = xtb.newEnvironment(), calculator = xtb.newCalculator(), results = xtb.newResults();
    xtb.setVerbosity(environment, 0);
    Handle structure =
        xtb.newMolecule(environment, &n, elements, positions, &charge, &(int){electrons % 2}, NULL, NULL);
    double energy = NAN;
    if (!xtb.checkEnvironment(environment))
        xtb.loadGFN2xTB(environment, structure, calculator, NULL);
    if (!xtb.checkEnvironment(environment)) {
        xtb.setAccuracy(environment, calculator, ACCURACY);
        xtb.singlepoint(environment, structure, calculator, results);
    }
    if (!xtb.checkEnvironment(environment)) {
        xtb.getEnergy(environment, results, &energy);
        xtb.getGradient(environment, results, slopes);
    }
    xtb.delMolecule(&structure);
    xtb.delResults(&results);
    xtb.delCalculator(&calculator);
    xtb.delEnvironment(&environment);
    for (int i = 0; i < 3 * n; i++)
        ((float *)gradient)[i] = (float)(slopes[i] * HARTREE / BOHR);
    return energy * HARTREE;
}
