#include "transcript.hpp"

#include "esmi.hpp"

#include <cstring>
#include <stdexcept>

namespace langmol {

std::shared_ptr<Transcript> Transcript::open(langmol_options &options, const langmol_model *model,
                                             const std::string &path) {
    if (!options.unconstrained && path.empty())
        return nullptr;
    if (!langmol_model_is_text(model))
        throw std::invalid_argument(std::string(path.empty() ? "--decoding unconstrained" : "--transcript") +
                                    " needs a text model; give one with --model");
    auto transcript = std::make_shared<Transcript>();
    if (!path.empty())
        transcript->file.open(path);
    if (!transcript->file)
        throw std::invalid_argument("cannot write " + path + ": " + std::strerror(errno));
    options.on_text = receive;
    options.context = transcript.get();
    return transcript;
}

void Transcript::receive(const langmol_molecule *molecule, const char *text, void *self) noexcept {
    auto &transcript = *static_cast<Transcript *>(self);
    const std::lock_guard<std::mutex> held(transcript.lock);
    transcript.waiting[molecule].emplace_back(text);
}

bool Transcript::collect(const langmol_molecule *molecule, const std::string &title) {
    std::unique_lock<std::mutex> held(lock);
    const auto entry = waiting.extract(molecule);
    held.unlock();
    if (entry.empty())
        return true;
    size_t sound = 0;
    for (const std::string &text : entry.mapped()) {
        OpenBabel::OBMol mol;
        // The count says what Open Babel would complain of.
        OpenBabel::obErrorLog.StopLogging();
        const EsmiFault::Kind fault = parse_esmi(mol, text).kind;
        OpenBabel::obErrorLog.StartLogging();
        const auto [count, label] =
            text.find("[/CONFORMER]") == std::string::npos ? std::pair(&unfinished, "# no EOS: ")
            : fault == EsmiFault::malformed                ? std::pair(&malformed, "# parse failure: ")
            : fault == EsmiFault::mismatch                 ? std::pair(&mismatches, "# mismatch: ")
                                                           : std::pair(&sound, "");
        ++*count;
        if (file.is_open())
            file << label << text << '\t' << title.substr(0, title.find_first_of("\r\n")) << '\n';
    }
    samples += entry.mapped().size();
    missing += sound == 0;
    return !file.is_open() || file.flush();
}

std::string Transcript::summary() const {
    return "samples: " + std::to_string(samples) + "; mismatch: " + std::to_string(mismatches) +
           "; no EOS: " + std::to_string(unfinished) + "; parse failure: " + std::to_string(malformed) +
           "; missing molecules: " + std::to_string(missing);
}

} // namespace langmol
