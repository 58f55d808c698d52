// The entry points behind the plugin: a streaming run inside a conversion, or one molecule for a library
// caller.
#include "host.hpp"

#include "run.hpp"

#include <algorithm>
#include <iostream>

using namespace OpenBabel;

namespace langmol {
namespace {

const char RUN_MARK[] = "langmol run"; // an option that tells the current run's conversion from any other
// Never destroyed: the plugin's exit handler asks for its summary after this library's statics are gone.
std::unique_ptr<Run> &run = *new std::unique_ptr<Run>;
bool refused = false;

// Null if the settings are bad.
Run *run_for(const char *text, OBConversion *conversion) {
    static unsigned long serial = 0;
    const char *mark = conversion->IsOption(RUN_MARK, OBConversion::GENOPTIONS);
    if (!mark || mark != std::to_string(serial)) {
        conversion->AddOption(RUN_MARK, OBConversion::GENOPTIONS, std::to_string(++serial).c_str());
        run.reset();
        try {
            run = std::make_unique<Run>(text, *conversion);
        } catch (const std::exception &failure) {
            std::cerr << "langmol: " << failure.what() << '\n';
            refused = true;
        }
    }
    if (run)
        run->intercept_output();
    return run.get();
}

void attach_conformers(OBMol &mol, const Settings &settings) {
    OBMol draft(mol); // a failure leaves the caller's molecule as it was
    Job job(draft);
    langmol_error error;
    if (langmol_generate(&job.ensemble, settings.model.get(), job.molecule.get(), &settings.engine, &error) !=
        LANGMOL_OK)
        throw std::runtime_error(error.message);
    job.verify(settings.check_all);
    set_tags(draft, job, 0);
    mol = draft;
    const size_t size = size_t{3} * mol.NumAtoms();
    std::vector<double *> conformers;
    for (int rank = 0; rank < job.count(); rank++) {
        conformers.push_back(new double[size]);
        std::copy_n(job.coordinates(rank), size, conformers.back());
    }
    mol.SetConformers(conformers);
    mol.SetConformer(0);
}

bool apply(OBBase *object, const char *text, OBOp::OpMap *options, OBConversion *conversion) {
    auto *mol = dynamic_cast<OBMol *>(object);
    if (!mol)
        return false;
    // Inside a conversion the work waits until writing, when -p, --filter and the like have had their turn.
    if (conversion && conversion->GetCount() >= 0 && conversion->GetOutFormat())
        return run_for(text, conversion);
    try {
        attach_conformers(*mol, Settings(text, options));
        return true;
    } catch (const std::exception &failure) {
        obErrorLog.ThrowError("langmol", std::string("\"") + mol->GetTitle() + "\": " + failure.what(),
                              obError);
        return false;
    }
}

bool read(OBFormat *stock, const char *text, OBConversion *conversion) {
    if (conversion->GetCount() < 0 || !conversion->GetOutFormat())
        return stock->ReadChemObject(conversion);
    if (run_for(text, conversion))
        return run->read(stock);
    conversion->GetInStream()->setstate(std::ios::eofbit);
    return false;
}

int skip(OBFormat *stock, int count, const char *text, OBConversion *conversion) {
    return run_for(text, conversion) ? run->skip(stock, count) : -1;
}

int finish() {
    const int status = run ? run->finish() : 0;
    return refused ? 2 : status;
}

} // namespace
} // namespace langmol

const langmol::Host *langmol_host() {
    static const langmol::Host host = {langmol::apply, langmol::read, langmol::skip, langmol::finish};
    return &host;
}
