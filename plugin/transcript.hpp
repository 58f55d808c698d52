// A text model's raw samples: their failures counted as the LangMol paper counts them, and a file of them.
#pragma once

#include "langmol.h"

#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace langmol {

class Transcript {
public:
    // Makes the engine report to a new transcript, or returns null if the options call for none. `path` may
    // be empty. Throws std::invalid_argument.
    static std::shared_ptr<Transcript> open(langmol_options &options, const langmol_model *model,
                                            const std::string &path);

    // Call on Open Babel's thread once the engine is done with the molecule, whatever came of it.
    // Returns false if the file cannot be written.
    bool collect(const langmol_molecule *molecule, const std::string &title);
    std::string summary() const;

private:
    static void receive(const langmol_molecule *molecule, const char *text, void *self) noexcept;

    std::mutex lock; // over `waiting`
    std::map<const langmol_molecule *, std::vector<std::string>> waiting;
    std::ofstream file;
    size_t samples = 0, mismatches = 0, unfinished = 0, malformed = 0, missing = 0;
};

} // namespace langmol
