// What the registered plugin asks of the rest. The rest is loaded on first use, because every obabel
// run loads every plugin.
#pragma once

#include <openbabel/obconversion.h>
#include <openbabel/op.h>

namespace langmol {

enum { EXIT_SOME_FAILED = 1, EXIT_BAD_SETTINGS, EXIT_BROKE_DOWN };

const char STORED_TAGS[] = "langmol tags"; // the data on a molecule that holds a whole ensemble
const char ENSEMBLE_OPTION[] = "e";        // -ae: read consecutive records as one ensemble

struct Host {
    // `text` is what follows "langmol" in the option.
    bool (*apply)(OpenBabel::OBBase *object, const char *text, OpenBabel::OBOp::OpMap *options,
                  OpenBabel::OBConversion *conversion);
    bool (*read)(OpenBabel::OBFormat *stock, const char *text, OpenBabel::OBConversion *conversion);
    int (*skip)(OpenBabel::OBFormat *stock, int count, const char *text, OpenBabel::OBConversion *conversion);
    bool (*read_ensemble)(OpenBabel::OBFormat *stock, OpenBabel::OBBase *object,
                          OpenBabel::OBConversion *conversion);
    // Gives a molecule with STORED_TAGS those of its current conformer.
    void (*show_tags)(OpenBabel::OBBase *object, OpenBabel::OBFormat *format);
    // Prints the summary and returns the exit status that the run deserves.
    int (*finish)();
};

} // namespace langmol

extern "C" const langmol::Host *langmol_host();
