// The entry points behind the plugin: a streaming run inside a conversion, or one molecule for a library
// caller.
#include "host.hpp"

#include "esmi.hpp"
#include "run.hpp"

#include <algorithm>
#include <iostream>

using namespace OpenBabel;

namespace langmol {
namespace {

// Never destroyed: the plugin's exit handler asks for its summary after this library's statics are gone.
std::unique_ptr<Run> &run = *new std::unique_ptr<Run>;
bool refused = false;

// Whether the conversion is not the one that last came with this mark.
bool is_new(OBConversion *conversion, const char *mark, unsigned long &serial) {
    const char *own = conversion->IsOption(mark, OBConversion::GENOPTIONS);
    if (own && own == std::to_string(serial))
        return false;
    conversion->AddOption(mark, OBConversion::GENOPTIONS, std::to_string(++serial).c_str());
    return true;
}

// Null if the settings are bad.
Run *run_for(Request request, OBConversion *conversion) {
    static unsigned long serial = 0;
    if (is_new(conversion, "langmol run", serial)) {
        run.reset();
        try {
            run = std::make_unique<Run>(request, *conversion);
        } catch (const std::exception &failure) {
            std::cerr << "langmol: " << printable(failure.what()) << '\n';
            refused = true;
        }
    }
    if (run)
        run->intercept_output();
    return run.get();
}

void take_conformers(OBMol &mol, Ensemble &ensemble) {
    ensemble.attach_conformers();
    mol = *ensemble.mol;
    mol.SetConformer(0);
}

// Both work on a copy, so that a failure leaves the caller's molecule as it was.
void generate_for(OBMol &mol, const Settings &settings) {
    if (settings.all_isomers)
        throw std::invalid_argument("isomers=all needs a conversion, since one molecule holds one isomer");
    Job job(std::make_unique<OBMol>(mol), settings);
    langmol_error error;
    const langmol_status status =
        langmol_generate(&job.ensemble, settings.model.get(), job.molecule.get(), &settings.engine, &error);
    if (settings.transcript && !settings.transcript->collect(job.molecule.get(), mol.GetTitle()))
        throw std::runtime_error("cannot write the transcript");
    if (status != LANGMOL_OK)
        throw std::runtime_error(error.message);
    job.finish();
    take_conformers(mol, job);
}

void refine_for(OBMol &mol, const Settings &settings) {
    Refinery refinery(settings);
    Refinement refinement(std::make_unique<OBMol>(mol), refinery);
    const std::string fault = refinement.finish();
    take_conformers(mol, refinement);
    if (!fault.empty())
        throw std::runtime_error(fault);
}

bool apply(OBBase *object, Request request, OBOp::OpMap *options, OBConversion *conversion) {
    auto *mol = dynamic_cast<OBMol *>(object);
    if (!mol)
        return false;
    // Inside a conversion the work waits until writing, when -p, --filter and the like have had their turn.
    if (conversion && conversion->GetCount() >= 0 && conversion->GetOutFormat())
        return run_for(request, conversion);
    try {
        (request.refines ? refine_for : generate_for)(*mol, Settings(request, options));
        return true;
    } catch (const std::exception &failure) {
        obErrorLog.ThrowError("langmol", std::string("\"") + mol->GetTitle() + "\": " + failure.what(),
                              obError);
        return false;
    }
}

bool read(OBFormat *stock, Request request, OBConversion *conversion) {
    if (conversion->GetCount() < 0 || !conversion->GetOutFormat())
        return stock->ReadChemObject(conversion);
    if (run_for(request, conversion))
        return run->read(stock);
    conversion->GetInStream()->setstate(std::ios::eofbit);
    return false;
}

int skip(OBFormat *stock, int count, Request request, OBConversion *conversion) {
    return run_for(request, conversion) ? run->skip(stock, count) : -1;
}

bool read_ensemble(OBFormat *stock, OBBase *object, OBConversion *conversion) {
    static unsigned long serial = 0;
    static std::unique_ptr<EnsembleReader> &reader = *new std::unique_ptr<EnsembleReader>;
    if (is_new(conversion, "langmol ensembles", serial) || conversion->GetInStream()->tellg() == 0)
        reader = std::make_unique<EnsembleReader>(stock, *conversion, true);
    auto *mol = dynamic_cast<OBMol *>(object);
    if (!mol || !reader->next(*mol))
        return false;
    if (!reader->problem().empty())
        obErrorLog.ThrowError("langmol", reader->place() + ": " + reader->problem(), obError);
    return reader->problem().empty();
}

void show_tags(OBBase *object, OBFormat *format) {
    show_stored_tags(dynamic_cast<OBMol &>(*object), format);
}

bool write_whole_cml(OBBase *object, OBConversion *conversion) {
    write_cml(*conversion->GetOutStream(), dynamic_cast<OBMol &>(*object), conversion->GetOutputIndex() <= 1,
              conversion->IsLast());
    return conversion->GetOutStream()->good();
}

int finish() {
    const int status = run ? run->finish() : 0;
    return refused ? EXIT_BAD_SETTINGS : status;
}

} // namespace
} // namespace langmol

const langmol::Host *langmol_host() {
    static const langmol::Host host = {langmol::apply,         langmol::read,      langmol::skip,
                                       langmol::read_ensemble, langmol::show_tags, langmol::write_whole_cml,
                                       langmol::read_esmi,     langmol::skip_esmi, langmol::write_esmi,
                                       langmol::finish};
    return &host;
}
