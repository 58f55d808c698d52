// What the registered plugin asks of the rest. The rest is loaded on first use, because every obabel
// run loads every plugin.
#pragma once

#include <openbabel/base.h>
#include <openbabel/obconversion.h>
#include <openbabel/op.h>

namespace langmol {

enum { EXIT_SOME_FAILED = 1, EXIT_BAD_SETTINGS, EXIT_BROKE_DOWN };

const char STORED_TAGS[] = "langmol tags"; // the data on a molecule that holds a whole ensemble
const char ENSEMBLE_OPTION[] = "e";        // -ae: read consecutive records as one ensemble

// The SMILES that a molecule was read from, kept for the stereo marks that Open Babel's parser drops.
struct WrittenSmiles : OpenBabel::OBGenericData {
    static constexpr const char *NAME = "langmol SMILES";
    explicit WrittenSmiles(std::string text)
        : OBGenericData(NAME, OpenBabel::OBGenericDataType::CustomData0, OpenBabel::local),
          text(std::move(text)) {}
    OBGenericData *Clone(OpenBabel::OBBase * /*parent*/) const override { return new WrittenSmiles(text); }

    static void attach(OpenBabel::OBBase &object, const std::string &smiles) {
        if (smiles.find_first_of("@/\\") != std::string::npos)
            object.SetData(new WrittenSmiles(smiles));
    }

    std::string text;
};

struct Request {
    const char *text; // the settings that follow the option, or null if nothing is asked of langmol
    bool refines;
    explicit operator bool() const { return text; }
};

struct Host {
    bool (*apply)(OpenBabel::OBBase *object, Request request, OpenBabel::OBOp::OpMap *options,
                  OpenBabel::OBConversion *conversion);
    bool (*read)(OpenBabel::OBFormat *stock, Request request, OpenBabel::OBConversion *conversion);
    int (*skip)(OpenBabel::OBFormat *stock, int count, Request request, OpenBabel::OBConversion *conversion);
    bool (*read_ensemble)(OpenBabel::OBFormat *stock, OpenBabel::OBBase *object,
                          OpenBabel::OBConversion *conversion);
    // Gives a molecule with STORED_TAGS those of its current conformer.
    void (*show_tags)(OpenBabel::OBBase *object, OpenBabel::OBFormat *format);
    bool (*write_cml)(OpenBabel::OBBase *object, OpenBabel::OBConversion *conversion);
    bool (*read_esmi)(OpenBabel::OBBase *object, OpenBabel::OBConversion *conversion);
    int (*skip_esmi)(int count, OpenBabel::OBConversion *conversion);
    bool (*write_esmi)(OpenBabel::OBBase *object, OpenBabel::OBConversion *conversion);
    // Prints the summary and returns the exit status that the run deserves.
    int (*finish)();
};

} // namespace langmol

extern "C" const langmol::Host *langmol_host();
