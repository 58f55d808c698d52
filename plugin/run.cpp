#include "run.hpp"

#include <openbabel/obmolecformat.h>

#include <cstring>
#include <stdexcept>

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

Run::Run(const char *text, OBConversion &conversion)
    : conversion(conversion), format(conversion.GetOutFormat()),
      settings(text, conversion.GetOptions(OBConversion::GENOPTIONS)), ledger(settings.failed_path),
      writer(format, conversion) {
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

RecordReader &Run::reader_for(OBFormat *input_format) {
    // With -m and one input, each molecule is a conversion of its own from the same stream.
    const bool same_stream =
        conversion.GetOutFilename().find('*') != std::string::npos && conversion.GetInFilename() == file_name;
    if (!reader || (conversion.GetCount() == 0 && !same_stream))
        reader = std::make_unique<RecordReader>(input_format, conversion);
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
        if (reader->problem().empty()) {
            mol.SetData(new Place(place()));
            return true;
        }
        ledger.note_failure(mol.GetTitle(), place(), reader->problem());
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
    RecordReader &records = reader_for(input_format);
    for (int i = 0; i < count; i++)
        if (!records.skip())
            return -1;
    return 1;
}

void Run::submit(Entry entry) {
    if (langmol_queue_is_full(queue.get()))
        collect();
    try {
        entry.job = std::make_unique<Job>(*entry.mol);
    } catch (const std::exception &failure) {
        return ledger.note_failure(entry.mol->GetTitle(), entry.place, failure.what());
    }
    waiting.push_back(std::move(entry));
    langmol_queue_push(queue.get(), waiting.back().job->molecule.get(), nullptr);
}

void Run::collect() {
    Entry entry = std::move(waiting.front());
    waiting.pop_front();
    try {
        langmol_error error;
        if (langmol_queue_pop(queue.get(), &entry.job->ensemble, &error) != LANGMOL_OK)
            throw std::runtime_error(error.message);
        entry.job->verify(settings.check_all);
    } catch (const std::exception &failure) {
        return ledger.note_failure(entry.mol->GetTitle(), entry.place, failure.what());
    }
    write_held(false);
    held = std::move(entry);
}

void Run::write_held(bool ends_file) {
    const Entry entry = std::move(held);
    held = {};
    if (!entry.job || ledger.broken())
        return;
    try {
        const int count = writer.write(*entry.job, ends_file);
        if (conversion.GetOutStream()->flush())
            ledger.note_written(count, std::strcmp(entry.job->ensemble.method, "model") != 0);
    } catch (const std::exception &failure) {
        ledger.note_failure(entry.mol->GetTitle(), entry.place, failure.what());
    }
    if (!*conversion.GetOutStream())
        ledger.note_breakdown(std::string("cannot write the output: ") + std::strerror(errno));
}

bool Run::accept() {
    const bool last = conversion.IsLast(), one_only = format->Flags() & WRITEONEONLY;
    if (conversion.GetOutputIndex() == 0)
        writer.start_file();
    OBBase *object = conversion.GetChemObject();
    const int index = conversion.GetOutputIndex();
    received++;
    if (auto *mol = dynamic_cast<OBMol *>(object)) {
        const auto *known = dynamic_cast<Place *>(mol->GetData(PLACE));
        submit({std::unique_ptr<OBMol>(mol), known ? known->text : place(), nullptr});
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
