// Accounts for every molecule of a run.
#pragma once

#include <chrono>
#include <fstream>
#include <string>

namespace langmol {

// Titles are the user's text: they must not steer a terminal or split a table's row.
std::string printable(std::string text);

class Ledger {
public:
    // Throws std::invalid_argument if the file of failures cannot be written.
    explicit Ledger(const std::string &failed_path);

    // `counts` is false for a molecule's later isomers.
    void note_written(int conformers, bool by_fallback, bool counts);
    // The share of the input that has been read, or 0 if that is not known.
    void note_progress(double share);
    void say(const std::string &line);
    void note_failure(const std::string &title, const std::string &place, const std::string &reason);
    // For what ends the run, such as a full disk.
    void note_breakdown(const std::string &reason);

    // Prints the summary and returns the exit status.
    int finish();

    size_t written() const { return molecules; }
    bool progress_is_due() const;
    bool broken() const { return broke_down; }

private:
    using Clock = std::chrono::steady_clock;
    std::ofstream failed_file;
    size_t molecules = 0, records = 0, fallbacks = 0, failures = 0;
    bool broke_down = false, on_terminal, progress_shown = false;
    Clock::time_point start = Clock::now(), last_progress = start;
};

} // namespace langmol
