// The module that Open Babel loads. It takes over `--conformer langmol`, `--refine` and the reading of their
// input.
#include "host.hpp"

#include <openbabel/mol.h>
#include <openbabel/obmolecformat.h>

#include <dlfcn.h>
#include <libgen.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstring>
#include <deque>

using namespace OpenBabel;
using langmol::Request;

namespace {

const char NAME[] = "langmol";
const langmol::Host *loaded_host = nullptr;
volatile std::sig_atomic_t interrupted = 0;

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

bool is_default() {
    const char *value = getenv("LANGMOL_DEFAULT");
    return value && std::strcmp(value, "1") == 0;
}

// The settings that an op's text gives langmol, or null if it is for the built-in op.
const char *conformer_request(const char *text) {
    return after_name(text) ? after_name(text) : is_default() ? "" : nullptr;
}

const char *gen3d_request(const char * /*speed*/) {
    return is_default() ? "nconf=1" : nullptr;
}

const char *generation_in(OBConversion *conversion) {
    const auto option = [conversion](const char *name) {
        return conversion->IsOption(name, OBConversion::GENOPTIONS);
    };
    if (option(NAME))
        return option(NAME);
    if (option("conformer"))
        return conformer_request(option("conformer"));
    return option("gen3d") || option("gen3D") ? gen3d_request("") : nullptr;
}

// What langmol builds is refined already.
Request request_in(OBConversion *conversion) {
    const char *generation = generation_in(conversion);
    return {generation ? generation : conversion->IsOption("refine", OBConversion::GENOPTIONS), !generation};
}

// After Ctrl-C nothing more is read, and what is under way is written whole.
bool may_read(OBConversion *conversion) {
    if (interrupted && conversion)
        conversion->GetInStream()->setstate(std::ios::eofbit);
    return !interrupted;
}

// Notes what is read from a stream, for as long as it lives.
class Tap : public std::streambuf {
public:
    explicit Tap(std::istream &input) : input(input), source(input.rdbuf()) { plug_in(this); }
    Tap(const Tap &) = delete;
    Tap &operator=(const Tap &) = delete;
    ~Tap() override { plug_in(source); }

    // The first word after any comment lines.
    std::string first_word() const {
        size_t start = 0;
        while (start < text.size() && text[start] == '#')
            start = std::min(text.find('\n', start), text.size() - 1) + 1;
        return text.substr(start, text.find_first_of(" \t\r\n", start) - start);
    }

private:
    void plug_in(std::streambuf *buffer) {
        const std::ios::iostate state = input.rdstate();
        input.rdbuf(buffer);
        input.clear(state);
    }
    int_type underflow() override { return source->sgetc(); }
    int_type uflow() override {
        const int_type next = source->sbumpc();
        if (next != EOF)
            text += char(next);
        return next;
    }

    std::istream &input;
    std::streambuf *source;
    std::string text;
};

// Stands in for a format: so that a run sees its bad records, the first one included, and for ensembles.
class FormatHook : public OBFormat {
public:
    FormatHook(const char *id, OBFormat *stock)
        : stock(stock), reads_smiles(std::strstr(stock->Description(), "SMILES format")) {
        RegisterFormat(id);
    }

    bool ReadChemObject(OBConversion *conversion) override {
        if (const Request request = request_in(conversion))
            return may_read(conversion) && host() && host()->read(stock, request, conversion);
        return reads_ensembles(conversion) ? OBMoleculeFormat::ReadChemObjectImpl(conversion, this)
                                           : stock->ReadChemObject(conversion);
    }
    int SkipObjects(int count, OBConversion *conversion) override {
        const Request request = count > 0 && conversion->GetCount() >= 0 ? request_in(conversion) : Request();
        return request && host() ? host()->skip(stock, count, request, conversion)
                                 : stock->SkipObjects(count, conversion);
    }
    bool ReadMolecule(OBBase *object, OBConversion *conversion) override {
        if (reads_ensembles(conversion))
            return host() && host()->read_ensemble(stock, object, conversion);
        if (!reads_smiles)
            return stock->ReadMolecule(object, conversion);
        const Tap tap(*conversion->GetInStream());
        if (!stock->ReadMolecule(object, conversion))
            return false;
        langmol::WrittenSmiles::attach(*object, tap.first_word());
        return true;
    }
    bool WriteMolecule(OBBase *object, OBConversion *conversion) override {
        if (object && object->HasData(langmol::STORED_TAGS) && host())
            host()->show_tags(object, stock);
        return stock->WriteMolecule(object, conversion);
    }
    bool WriteChemObject(OBConversion *conversion) override {
        return loaded_host ? OBMoleculeFormat::WriteChemObjectImpl(conversion, this)
                           : stock->WriteChemObject(conversion);
    }
    const char *Description() override { return stock->Description(); }
    const char *TargetClassDescription() override { return stock->TargetClassDescription(); }
    const std::type_info &GetType() override { return stock->GetType(); }
    const char *SpecificationURL() override { return stock->SpecificationURL(); }
    const char *GetMIMEType() override { return stock->GetMIMEType(); }
    unsigned int Flags() override { return stock->Flags(); }

private:
    static bool reads_ensembles(OBConversion *conversion) {
        return conversion->IsOption(langmol::ENSEMBLE_OPTION, OBConversion::INOPTIONS);
    }

    OBFormat *stock;
    bool reads_smiles;
};

// For Open Babel builds that have no CML of their own.
class CmlWriter : public OBMoleculeFormat {
public:
    CmlWriter() { OBConversion::RegisterFormat("cml", this); }
    const char *Description() override { return "Chemical Markup Language, as langmol writes it\n"; }
    unsigned int Flags() override { return NOTREADABLE; }
    bool WriteMolecule(OBBase *object, OBConversion *conversion) override {
        return host() && host()->write_cml(object, conversion);
    }
};

class EsmiFormat : public OBMoleculeFormat {
public:
    EsmiFormat() { OBConversion::RegisterFormat("esmi", this); }
    const char *Description() override {
        return "Embedded SMILES, the text of LangMol's models\n"
               "One conformer per line: [SMILES]CO[/SMILES][CONFORMER]C<x,y,z>O<x,y,z>[/CONFORMER] title\n";
    }
    bool ReadMolecule(OBBase *object, OBConversion *conversion) override {
        return host() && host()->read_esmi(object, conversion);
    }
    int SkipObjects(int count, OBConversion *conversion) override {
        return host() ? host()->skip_esmi(count, conversion) : -1;
    }
    bool WriteMolecule(OBBase *object, OBConversion *conversion) override {
        return host() && host()->write_esmi(object, conversion);
    }
};

// Answers in place of a built-in op, and passes on what is not for langmol.
class OpHook : public OBOp {
public:
    using Filter = const char *(*)(const char *text);
    OpHook(const char *id, OBOp *builtin, Filter request)
        : OBOp(id, false), builtin(builtin), request(request) {
        Map()[id] = this;
    }

    bool Do(OBBase *object, const char *text, OpMap *options, OBConversion *conversion) override {
        // Beside a run, --gen3d has nothing to do.
        const char *settings =
            conversion && conversion->GetCount() >= 0 ? generation_in(conversion) : nullptr;
        if (settings || (settings = request(text)))
            return may_read(conversion) && host() &&
                   host()->apply(object, {settings, false}, options, conversion);
        static OpMap none; // the built-in crashes on a null map
        return builtin && builtin->Do(object, text, options ? options : &none, conversion);
    }
    bool WorksWith(OBBase *object) const override { return dynamic_cast<OBMol *>(object); }
    const char *Description() override { return builtin ? builtin->Description() : "See langmol"; }

private:
    OBOp *builtin;
    Filter request;
};

class Langmol : public OBOp {
public:
    Langmol() : OBOp(NAME, false) {
        if (Map()[NAME] != this)
            return; // another installed copy came first
        // Looking a plugin up loads all the others, whichever order they come in.
        static OpHook conformer("conformer", FindType("conformer"), conformer_request);
        static OpHook gen3d("gen3D", FindType("gen3D"), gen3d_request);
        static EsmiFormat esmi;
        static std::deque<FormatHook> formats;
        for (const char *id :
             {"smi", "smiles", "can", "sdf", "sd", "mol", "mdl", "mol2", "ml2", "sy2", "esmi"})
            if (OBFormat *stock = OBConversion::FindFormat(id))
                formats.emplace_back(id, stock);
        if (!OBConversion::FindFormat("cml"))
            static CmlWriter cml;
    }

    bool Do(OBBase *object, const char *text, OpMap *options, OBConversion *conversion) override {
        const char *rest = after_name(text) ? after_name(text) : text ? text : "";
        return may_read(conversion) && host() && host()->apply(object, {rest, false}, options, conversion);
    }
    bool WorksWith(OBBase *object) const override { return dynamic_cast<OBMol *>(object); }
    const char *Description() override {
        return "Conformer ensembles from a learned model: --conformer langmol\n"
               "  obabel in.smi -O out.sdf --conformer langmol --nconf 50\n\n"
               "  --nconf N         at most N conformers per molecule, best first (10)\n"
               "  --style S         bioactive (default) or gas\n"
               "  --search S        auto, plain (independent samples), tree or energy\n"
               "  --prune A         least RMSD between conformers; 0 gives exactly N samples\n"
               "  --seed S          with the molecule, decides the result\n"
               "  --temperature T, --top-p P, --min-p P   sampling\n"
               "  --refine-steps N  0 skips the refiner\n"
               "  --model DIR       weights from langmol train, or a Hugging Face LLaMA folder\n"
               "  --decoding D      constrained (default) or unconstrained, for a text model\n"
               "  --transcript FILE keep a text model's raw samples\n"
               "  --device D        auto, cpu or cuda\n"
               "  --threads N       default: the cores that the process may use\n"
               "  --check C         first or all: the conformers that Open Babel also checks\n"
               "  --ewindow KCAL    drop conformers this far above the lowest energy\n"
               "  --isomers I       one (default) or all, for stereo that the input leaves open\n"
               "  --core FILE       hold the atoms that match this 3D molecule at its coordinates\n"
               "  --failed FILE     list the molecules that got no conformers, and why\n"
               "  --timeout S       seconds allowed per molecule\n";
    }
} the_op;

class Refine : public OBOp {
public:
    Refine() : OBOp("refine", false) {}

    bool Do(OBBase *object, const char *text, OpMap *options, OBConversion *conversion) override {
        if (conversion && generation_in(conversion))
            return true;
        return may_read(conversion) && host() &&
               host()->apply(object, {text ? text : "", true}, options, conversion);
    }
    bool WorksWith(OBBase *object) const override { return dynamic_cast<OBMol *>(object); }
    const char *Description() override {
        return "Polish any program's 3D conformers with langmol's refiner\n"
               "  obabel in.sdf -O out.sdf --refine\n\n"
               "  Each keeps its frame, atom order, tags and stereo. Of the options of -L langmol, it takes\n"
               "  --style (default gas), --search energy, --refine-steps, --model, --threads and --failed.\n";
    }
} the_refiner;

// obabel itself always exits with 0.
void exit_honestly() {
    if (interrupted)
        std::cerr << "langmol: interrupted; the output ends with a whole molecule\n";
    int status = loaded_host ? loaded_host->finish() : 0;
    if (interrupted)
        status = 128 + interrupted;
    else if (!std::cout.flush() || (status == 0 && obErrorLog.GetErrorMessageCount() > 0))
        status = langmol::EXIT_BROKE_DOWN;
    if (status != 0) {
        fflush(nullptr);
        _exit(status);
    }
}

bool is_asked_for(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        const std::string word = arguments[i];
        if (word == "--langmol" || word == "--refine" ||
            (word == "--conformer" && conformer_request(arguments[i + 1])) ||
            (strcasecmp(arguments[i], "--gen3d") == 0 && is_default()))
            return true;
    }
    return false;
}

// Signals and the exit status belong to the host program, so they are touched only in obabel.
__attribute__((constructor)) void watch_obabel(int count, char **arguments) {
    if (std::strcmp(program_invocation_short_name, "obabel") != 0 || !is_asked_for(count, arguments))
        return;
    atexit(exit_honestly);
    std::signal(SIGPIPE, SIG_IGN); // reported as any other failed write
    struct sigaction once = {};
    once.sa_handler = [](int signal) { interrupted = signal; };
    once.sa_flags = int(SA_RESETHAND) | SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM})
        if (struct sigaction old; sigaction(signal, nullptr, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(signal, &once, nullptr);
}

} // namespace
