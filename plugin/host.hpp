// What the registered plugin asks of the rest. The rest is loaded on first use, because every obabel
// run loads every plugin.
#pragma once

#include <openbabel/obconversion.h>
#include <openbabel/op.h>

namespace langmol {

struct Host {
    // `text` is what follows "langmol" in the option.
    bool (*apply)(OpenBabel::OBBase *object, const char *text, OpenBabel::OBOp::OpMap *options,
                  OpenBabel::OBConversion *conversion);
    bool (*read)(OpenBabel::OBFormat *stock, const char *text, OpenBabel::OBConversion *conversion);
    int (*skip)(OpenBabel::OBFormat *stock, int count, const char *text, OpenBabel::OBConversion *conversion);
    // Prints the summary and returns the exit status that the run deserves.
    int (*finish)();
};

} // namespace langmol

extern "C" const langmol::Host *langmol_host();
