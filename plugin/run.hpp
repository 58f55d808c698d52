// A conversion with --conformer langmol or --refine. It stands between Open Babel's loop and both formats:
// molecules that come to be written go to the engine's queue, and their ensembles come out in the same order.
#pragma once

#include "ensemble_reader.hpp"
#include "ensemble_writer.hpp"
#include "job.hpp"
#include "ledger.hpp"
#include "refinement.hpp"

#include <deque>

namespace langmol {

class Run {
public:
    // Throws std::invalid_argument for bad settings.
    Run(Request request, OpenBabel::OBConversion &conversion);

    // Puts the run between the conversion and its output format, if it is not there yet.
    void intercept_output();
    bool read(OpenBabel::OBFormat *format);
    int skip(OpenBabel::OBFormat *format, int count);
    int finish();

private:
    // What the isomers of one molecule share.
    struct Family {
        std::string title, place;
        int waiting = 1;
        bool built = false, written = false;
    };

    struct Entry {
        std::shared_ptr<Family> family;
        std::unique_ptr<Job> job;
        std::unique_ptr<Refinement> refinement; // in its place, with --refine
    };

    class Input : public OpenBabel::OBFormat {
    public:
        explicit Input(Run &run) : run(run) {}
        const char *Description() override { return "langmol's input"; }
        bool ReadMolecule(OpenBabel::OBBase *object, OpenBabel::OBConversion * /*unused*/) override {
            return run.read_sound(dynamic_cast<OpenBabel::OBMol &>(*object));
        }

    private:
        Run &run;
    };

    class Output : public OpenBabel::OBFormat {
    public:
        explicit Output(Run &run) : run(run) {}
        const char *Description() override { return run.format->Description(); }
        unsigned int Flags() override { return run.format->Flags(); }
        bool WriteChemObject(OpenBabel::OBConversion * /*unused*/) override { return run.accept(); }
        bool WriteMolecule(OpenBabel::OBBase *object, OpenBabel::OBConversion *other) override {
            return run.format->WriteMolecule(object, other);
        }

    private:
        Run &run;
    };

    EnsembleReader &reader_for(OpenBabel::OBFormat *input_format);
    std::string place() const;
    bool read_sound(OpenBabel::OBMol &mol);
    bool accept();
    void submit(std::unique_ptr<OpenBabel::OBMol> mol, const std::string &place);
    void submit_isomers(const Entry &open);
    void push(Entry entry);
    double share_read() const;
    bool finish_job(Entry &entry);
    void collect();
    void write_held(bool ends_file);

    OpenBabel::OBConversion &conversion;
    OpenBabel::OBFormat *format;
    Settings settings;
    Ledger ledger;
    EnsembleWriter writer;
    Refinery refinery{settings};
    Input input{*this};
    Output output{*this};
    std::unique_ptr<EnsembleReader> reader;
    std::string file_name;
    bool reading = false, saw_record = false;
    size_t received = 0;
    Entry held; // finished, but not written until it is known whether it ends the file
    std::deque<Entry> waiting;
    std::unique_ptr<langmol_queue, decltype(&langmol_queue_close)> queue{
        nullptr, langmol_queue_close}; // last, so its threads end first
};

} // namespace langmol
