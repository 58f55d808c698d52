// The module that Open Babel loads. It takes over `--conformer langmol` and the reading of its input.
#include "host.hpp"

#include <openbabel/mol.h>

#include <dlfcn.h>
#include <libgen.h>
#include <unistd.h>

#include <climits>
#include <cstring>
#include <deque>

using namespace OpenBabel;

namespace {

const char NAME[] = "langmol";
const langmol::Host *loaded_host = nullptr;

const langmol::Host *host() {
    if (loaded_host)
        return loaded_host;
    // Found from this file's real place, since a system-wide install links to it.
    Dl_info self;
    char path[PATH_MAX] = "";
    if (!dladdr(NAME, &self) || !realpath(self.dli_fname, path))
        path[0] = '\0';
    const std::string library = std::string(dirname(path)) + "/../" HOST_LIBRARY;
    void *handle = dlopen(library.c_str(), RTLD_LAZY);
    void *entry = handle ? dlsym(handle, "langmol_host") : nullptr;
    if (!entry) {
        obErrorLog.ThrowError(NAME, std::string("cannot load the engine; run `langmol doctor`: ") + dlerror(),
                              obError, onceOnly);
        return nullptr;
    }
    return loaded_host = reinterpret_cast<decltype(&langmol_host)>(entry)();
}

// What follows "langmol" in an option's text, or null if the text is for the built-in search.
const char *after_name(const char *text) {
    const size_t length = sizeof NAME - 1;
    return text && strncasecmp(text, NAME, length) == 0 && (!text[length] || text[length] == ' ')
               ? text + length
               : nullptr;
}

const char *request_in(OBConversion *conversion) {
    const char *direct = conversion->IsOption(NAME, OBConversion::GENOPTIONS);
    return direct ? direct : after_name(conversion->IsOption("conformer", OBConversion::GENOPTIONS));
}

// Stands in for an input format, so that a run sees its bad records, the first one included.
class InputHook : public OBFormat {
public:
    InputHook(const char *id, OBFormat *stock) : stock(stock) { RegisterFormat(id); }

    bool ReadChemObject(OBConversion *conversion) override {
        const char *text = request_in(conversion);
        return !text ? stock->ReadChemObject(conversion) : host() && host()->read(stock, text, conversion);
    }
    int SkipObjects(int count, OBConversion *conversion) override {
        const char *text = count > 0 && conversion->GetCount() >= 0 ? request_in(conversion) : nullptr;
        return text && host() ? host()->skip(stock, count, text, conversion)
                              : stock->SkipObjects(count, conversion);
    }
    bool ReadMolecule(OBBase *object, OBConversion *conversion) override {
        return stock->ReadMolecule(object, conversion);
    }
    bool WriteMolecule(OBBase *object, OBConversion *conversion) override {
        return stock->WriteMolecule(object, conversion);
    }
    bool WriteChemObject(OBConversion *conversion) override { return stock->WriteChemObject(conversion); }
    const char *Description() override { return stock->Description(); }
    const char *TargetClassDescription() override { return stock->TargetClassDescription(); }
    const std::type_info &GetType() override { return stock->GetType(); }
    const char *SpecificationURL() override { return stock->SpecificationURL(); }
    const char *GetMIMEType() override { return stock->GetMIMEType(); }
    unsigned int Flags() override { return stock->Flags(); }

private:
    OBFormat *stock;
};

// Answers to "conformer" in place of the built-in search, and passes on what is not for langmol.
class ConformerHook : public OBOp {
public:
    explicit ConformerHook(OBOp *builtin) : OBOp("conformer", false), builtin(builtin) {
        Map()["conformer"] = this;
    }

    bool Do(OBBase *object, const char *text, OpMap *options, OBConversion *conversion) override {
        if (const char *rest = after_name(text))
            return host() && host()->apply(object, rest, options, conversion);
        static OpMap none; // the built-in crashes on a null map
        return builtin && builtin->Do(object, text, options ? options : &none, conversion);
    }
    bool WorksWith(OBBase *object) const override { return dynamic_cast<OBMol *>(object); }
    const char *Description() override {
        return builtin ? builtin->Description() : "Conformers, with --conformer langmol";
    }

private:
    OBOp *builtin;
};

class Langmol : public OBOp {
public:
    Langmol() : OBOp(NAME, false) {
        if (Map()[NAME] != this)
            return; // another installed copy came first
        // Looking a plugin up loads all the others, whichever order they come in.
        static const ConformerHook conformer(FindType("conformer"));
        static std::deque<InputHook> inputs;
        for (const char *id :
             {"smi", "smiles", "can", "sdf", "sd", "mol", "mdl", "mol2", "ml2", "sy2", "inchi"})
            if (OBFormat *stock = OBConversion::FindFormat(id))
                inputs.emplace_back(id, stock);
    }

    bool Do(OBBase *object, const char *text, OpMap *options, OBConversion *conversion) override {
        const char *rest = after_name(text) ? after_name(text) : text ? text : "";
        return host() && host()->apply(object, rest, options, conversion);
    }
    bool WorksWith(OBBase *object) const override { return dynamic_cast<OBMol *>(object); }
    const char *Description() override {
        return "Conformer ensembles from a learned model: --conformer langmol\n"
               "  obabel in.smi -O out.sdf --conformer langmol --nconf 50\n\n"
               "  --nconf N         at most N conformers per molecule, best first (10)\n"
               "  --style S         bioactive (default) or gas\n"
               "  --prune A         least RMSD between conformers; 0 gives exactly N samples\n"
               "  --seed S          with the molecule, decides the result\n"
               "  --temperature T, --top-p P, --min-p P   sampling\n"
               "  --refine-steps N  0 skips the refiner\n"
               "  --model DIR       weights from langmol train\n"
               "  --device D        auto or cpu\n"
               "  --threads N       default: the cores that the process may use\n"
               "  --check C         first or all: the conformers that Open Babel also checks\n"
               "  --failed FILE     list the molecules that got no conformers, and why\n"
               "  --timeout S       seconds allowed per molecule\n";
    }
} the_op; // NOLINT(cert-err58-cpp): registration by a static object is Open Babel's plugin interface

// obabel itself always exits with 0.
void exit_honestly() {
    int status = loaded_host ? loaded_host->finish() : 0;
    if (!std::cout.flush() || obErrorLog.GetErrorMessageCount() > 0)
        status = std::max(status, 1);
    if (status != 0) {
        fflush(nullptr);
        _exit(status);
    }
}

__attribute__((constructor)) void watch_exit(int count, char **arguments) {
    if (std::strcmp(program_invocation_short_name, "obabel") != 0)
        return;
    for (int i = 1; i < count; i++) {
        if (std::strcmp(arguments[i], "--langmol") == 0 ||
            (std::strcmp(arguments[i - 1], "--conformer") == 0 && after_name(arguments[i]))) {
            atexit(exit_honestly);
            return;
        }
    }
}

} // namespace
