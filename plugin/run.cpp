#include "run.hpp"

#include "host.hpp"
#include "stereo_marks.hpp"

#include <openbabel/obmolecformat.h>

#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <utility>

using namespace OpenBabel;

namespace langmol {
namespace {

const char PLACE[] = "langmol place";

struct Place : OBGenericData {
    explicit Place(std::string text)
        : OBGenericData(PLACE, OBGenericDataType::CustomData1, local), text(std::move(text)) {}
    OBGenericData *Clone(OBBase * /*parent*/) const override { return new Place(text); }
    std::string text;
};

} // namespace

Run::Run(Request request, OBConversion &conversion)
    : conversion(conversion), format(conversion.GetOutFormat()),
      settings(request, conversion.GetOptions(OBConversion::GENOPTIONS)), ledger(settings.failed_path),
      writer(format, conversion) {
    if (settings.refines)
        return;
    langmol_queue *opened = nullptr;
    langmol_error error;
    if (langmol_queue_open(&opened, settings.model.get(), &settings.engine, &error) != LANGMOL_OK)
        throw std::invalid_argument(error.message);
    queue.reset(opened);
}

void Run::intercept_output() {
    if (conversion.GetOutFormat() == format)
        conversion.SetOutFormat(&output, conversion.GetOutGzipped());
}

EnsembleReader &Run::reader_for(OBFormat *input_format) {
    // With -m and one input, each molecule is a conversion of its own from the same stream.
    const bool same_stream =
        conversion.GetOutFilename().find('*') != std::string::npos && conversion.GetInFilename() == file_name;
    if (!reader || (conversion.GetCount() == 0 && !same_stream))
        reader = std::make_unique<EnsembleReader>(
            input_format, conversion,
            !settings.refines && conversion.IsOption(ENSEMBLE_OPTION, OBConversion::INOPTIONS));
    file_name = conversion.GetInFilename();
    return *reader;
}

std::string Run::place() const {
    const std::string name = conversion.GetInFilename();
    return (reader ? reader->place() : "record " + std::to_string(received)) +
           (name.empty() || name[0] == '-' ? "" : " of " + name);
}

bool Run::read_sound(OBMol &mol) {
    const char *last = conversion.IsOption("l", OBConversion::GENOPTIONS);
    while (reader->next(mol)) {
        saw_record = true;
        const bool loses_marks =
            conversion.IsOption("separate", OBConversion::GENOPTIONS) && has_unperceived_marks(mol);
        if (reader->problem().empty() && !loses_marks) {
            mol.SetData(new Place(place()));
            return true;
        }
        ledger.note_failure(mol.GetTitle(), place(),
                            loses_marks ? "--separate would lose some of its stereo marks"
                                        : reader->problem());
        // A bad record still counts towards -l.
        if (conversion.AddChemObject(nullptr) == (last ? std::strtol(last, nullptr, 10) : 0))
            break;
    }
    return false;
}

bool Run::read(OBFormat *input_format) {
    reader_for(input_format);
    reading = true;
    bool more = false;
    try {
        more = !ledger.broken() && OBMoleculeFormat::ReadChemObjectImpl(&conversion, &input);
    } catch (const std::exception &failure) {
        ledger.note_breakdown("stopped at " + place() + ": " + failure.what());
    }
    reading = false;
    if (!more) // or -e would ask again for ever
        conversion.GetInStream()->setstate(std::ios::eofbit);
    return more;
}

int Run::skip(OBFormat *input_format, int count) {
    EnsembleReader &records = reader_for(input_format);
    saw_record = true; // a range past the end is no fault
    for (int i = 0; i < count; i++)
        if (!records.skip())
            return -1;
    return 1;
}

void Run::push(Entry entry) {
    if (queue ? langmol_queue_is_full(queue.get()) : waiting.size() > 2 * Refinery::BATCH_SIZE)
        collect();
    waiting.push_back(std::move(entry));
    if (queue)
        langmol_queue_push(queue.get(), waiting.back().job->molecule.get(), nullptr);
}

void Run::submit_isomers(const Entry &open) {
    langmol_isomers isomers;
    langmol_error error;
    if (langmol_list_isomers(&isomers, open.job->molecule.get(), &error) != LANGMOL_OK)
        throw std::runtime_error(error.message);
    const std::unique_ptr<langmol_isomers, decltype(&langmol_isomers_free)> owner(&isomers,
                                                                                  langmol_isomers_free);
    if (isomers.truncated)
        ledger.say("\"" + open.family->title + "\" at " + open.family->place + ": only its first " +
                   std::to_string(isomers.count) + " isomers are tried");
    open.family->waiting = isomers.count;
    for (int i = 0; i < isomers.count; i++) {
        const langmol_stereo *marks = isomers.stereo + ptrdiff_t{i} * isomers.stereo_count;
        Entry entry;
        entry.family = open.family;
        entry.job = std::make_unique<Job>(*open.job, std::vector(marks, marks + isomers.stereo_count));
        push(std::move(entry));
    }
}

void Run::submit(std::unique_ptr<OBMol> mol, const std::string &place) {
    const auto family = std::make_shared<Family>(Family{mol->GetTitle(), place});
    try {
        Entry entry;
        entry.family = family;
        if (settings.refines)
            entry.refinement = std::make_unique<Refinement>(std::move(mol), refinery);
        else
            entry.job = std::make_unique<Job>(std::move(mol), settings);
        if (settings.all_isomers)
            submit_isomers(entry);
        else
            push(std::move(entry));
    } catch (const std::exception &failure) {
        ledger.note_failure(family->title, place, failure.what());
    }
}

// Returns false for an isomer that cannot exist, which is no loss unless all are like that.
bool Run::finish_job(Entry &entry) {
    Family &family = *entry.family;
    langmol_error error;
    const langmol_status status = langmol_queue_pop(queue.get(), &entry.job->ensemble, &error);
    if (settings.transcript && !settings.transcript->collect(entry.job->molecule.get(), entry.family->title))
        ledger.note_breakdown("cannot write " + settings.transcript_path);
    family.waiting--;
    if (status == LANGMOL_IMPOSSIBLE_STEREO && (family.waiting > 0 || family.built))
        return false;
    if (status != LANGMOL_OK)
        throw std::runtime_error(error.message);
    entry.job->finish();
    return true;
}

void Run::collect() {
    Entry entry = std::move(waiting.front());
    waiting.pop_front();
    Family &family = *entry.family;
    try {
        if (entry.job && !finish_job(entry))
            return;
        if (const std::string fault = entry.refinement ? entry.refinement->finish() : ""; !fault.empty())
            ledger.note_failure(family.title, family.place, fault);
    } catch (const std::exception &failure) {
        return ledger.note_failure(family.title, family.place, failure.what());
    }
    family.built = true;
    write_held(false);
    held = std::move(entry);
}

double Run::share_read() const {
    std::error_code unknown;
    const auto size = std::filesystem::file_size(conversion.GetInFilename(), unknown);
    return unknown || !reading || conversion.GetInGzipped() ? 0
                                                            : double(conversion.GetInPos()) / double(size);
}

void Run::write_held(bool ends_file) {
    const Entry entry = std::exchange(held, {});
    if (!entry.family || ledger.broken())
        return;
    try {
        const int count =
            entry.job ? writer.write(*entry.job, ends_file) : writer.write(*entry.refinement, ends_file);
        if (conversion.GetOutStream()->flush())
            ledger.note_written(count, entry.job && std::strcmp(entry.job->ensemble.method, "model") != 0,
                                !std::exchange(entry.family->written, true));
    } catch (const std::exception &failure) {
        ledger.note_failure(entry.family->title, entry.family->place, failure.what());
    }
    if (!*conversion.GetOutStream())
        ledger.note_breakdown(std::string("cannot write the output: ") + std::strerror(errno));
    if (ledger.progress_is_due())
        ledger.note_progress(share_read());
}

int Run::finish() {
    if (!saw_record)
        ledger.note_breakdown("the input holds no molecules");
    if (settings.transcript)
        ledger.say(settings.transcript->summary());
    langmol_error error;
    if (settings.engine.device == LANGMOL_DEVICE_CUDA && !langmol_gpu_name(&error))
        ledger.say(error.message);
    return ledger.finish();
}

bool Run::accept() {
    const bool last = conversion.IsLast(), one_only = format->Flags() & WRITEONEONLY;
    if (conversion.GetOutputIndex() == 0)
        writer.start_file();
    OBBase *object = conversion.GetChemObject();
    const int index = conversion.GetOutputIndex();
    received++;
    saw_record = true;
    if (auto *mol = dynamic_cast<OBMol *>(object)) {
        const auto *known = dynamic_cast<Place *>(mol->GetData(PLACE));
        submit(std::unique_ptr<OBMol>(mol), known ? std::string(known->text) : place());
    } else {
        delete object;
    }
    // A call from outside our reader may be the last one that this stream gets.
    if (!reading || one_only) {
        while (!waiting.empty())
            collect();
        write_held(last || one_only);
    }
    if (reading && one_only)
        ledger.note_breakdown("the output format holds one structure; use -m for a file per molecule");
    conversion.SetLast(last);
    // With -m, a count of 0 would end the run.
    const bool split = conversion.GetOutFilename().find('*') != std::string::npos;
    conversion.SetOutputIndex(last && !split ? std::min(index, int(ledger.written())) : index);
    if (last && conversion.GetOutFormat() == &output)
        conversion.SetOutFormat(format, conversion.GetOutGzipped());
    return true;
}

} // namespace langmol
