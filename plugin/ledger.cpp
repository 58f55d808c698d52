#include "ledger.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <stdexcept>

namespace langmol {
namespace {

// Titles are the user's text: they must not steer a terminal or split a table's row.
std::string printable(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
    return text;
}

std::string counted(size_t count, const char *noun) {
    return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

} // namespace

Ledger::Ledger(const std::string &failed_path) : on_terminal(isatty(STDERR_FILENO)) {
    if (failed_path.empty())
        return;
    failed_file.open(failed_path);
    if (!(failed_file << "title\tplace\treason" << std::endl))
        throw std::invalid_argument("cannot write " + failed_path + ": " + std::strerror(errno));
}

void Ledger::say(const std::string &line) {
    std::cerr << (progress_shown ? "\r\33[K" : "") + ("langmol: " + printable(line)) + '\n';
    progress_shown = false;
}

void Ledger::show_progress() {
    const Clock::time_point now = Clock::now();
    if (!on_terminal || now - last_progress < std::chrono::milliseconds(500))
        return;
    const double seconds = std::chrono::duration<double>(now - start).count();
    std::cerr << "\r\33[Klangmol: " << counted(molecules, "molecule") << ", "
              << long(double(molecules) / seconds) << " per second\r";
    last_progress = now;
    progress_shown = true;
}

void Ledger::note_written(int conformers, bool by_fallback) {
    molecules++;
    records += conformers;
    fallbacks += by_fallback;
    show_progress();
}

void Ledger::note_failure(const std::string &title, const std::string &place, const std::string &reason) {
    failures++;
    say((title.empty() ? "the molecule" : "\"" + title + "\"") + " at " + place + ": " + reason);
    if (failed_file.is_open() && !(failed_file << printable(title) << '\t' << printable(place) << '\t'
                                               << printable(reason) << std::endl))
        note_breakdown("cannot write the file of failures");
}

void Ledger::note_breakdown(const std::string &reason) {
    if (!broke_down)
        say(reason);
    broke_down = true;
}

int Ledger::finish() {
    say(counted(records, "conformer") + " of " + counted(molecules, "molecule") +
        (fallbacks ? " (" + std::to_string(fallbacks) + " by distance geometry)" : "") + ", " +
        std::to_string(failures) + " failed" + (broke_down ? ", stopped early" : ""));
    return failures || broke_down;
}

} // namespace langmol
