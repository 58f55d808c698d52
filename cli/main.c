#include "commands.h"
#include "langmol.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int print_usage(void) {
    fputs("Conformers come from obabel:\n"
          "  obabel in.smi -O out.sdf --conformer langmol --nconf 50    (options: obabel -L langmol)\n"
          "  obabel in.sdf -O out.sdf --refine                          (options: obabel -L refine)\n"
          "\n"
          "langmol env      print the shell line that lets obabel find the plugin\n"
          "langmol doctor   check the installation, and say how to mend it\n"
          "langmol report FILE [-o PAGE] [--failed FILE] [--first N]\n"
          "                 write a page that shows the ensembles (default FILE.html, the first 500)\n"
          "langmol eval REFERENCE GENERATED\n"
          "                 coverage and AMR, recall and precision, of molecules matched by title\n"
          "  --delta A      a conformer is covered within this RMSD (default 0.75)\n"
          "  --before FILE  the same conformers before refining: count the improved and downgraded\n"
          "  --tau A        the least change that counts (default 0.05)\n"
          "  --json, --threads N\n"
          "langmol energy FILE [--model DIR]\n"
          "                 print each conformer's learned energy: kcal/mol above its ensemble's lowest, "
          "number, title\n"
          "langmol pack FILE... -o PACK\n"
          "                 turn SDF ensembles into a compact training file (- reads standard input)\n"
          "  --source S     what the SDF files after it hold: bioactive, gas, dft or any (default)\n"
          "langmol label FILE... -o PACK\n"
          "                 the same, with GFN2-xTB energies and gradients; the same command resumes\n"
          "  --shake A      first move the atoms of every fourth conformer at random by about A\n"
          "langmol train FILE... -o DIR\n"
          "                 train on SDF or packed files; the same command resumes a stopped run\n"
          "  --from DIR     fine-tune this model; \"default\" is the shipped one\n"
          "  --minutes M    the length of the whole run (default 10)\n"
          "  --steps N      the same as a number of steps\n"
          "  --valid FILE   validate on this file, not on held-out molecules\n"
          "  --only NET     train just the decoder, refiner or energy\n"
          "  --config FILE  sizes and settings for a new model (JSON)\n"
          "  --vocabulary V compact (default) or text\n"
          "  --rate R       scale the learning rates (default 1, or 0.1 with --from)\n"
          "  --source S, --seed S, --threads N, --device D\n"
          "langmol merge MODEL... -o DIR\n"
          "                 give the first model the others' decoders, and store it in half precision\n",
          stdout);
    return 0;
}

int complain(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("langmol: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return status;
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        int (*run)(int count, char **arguments);
    } commands[] = {
        {"pack", command_pack},     {"label", command_label},   {"train", command_train},
        {"merge", command_merge},
#ifdef WITH_OPENBABEL
        {"energy", command_energy}, {"eval", command_eval},     {"report", command_report},
        {"env", command_env},       {"doctor", command_doctor},
#endif
    };
    const char *name = count > 1 ? arguments[1] : "--help", *last = arguments[count - 1];
    if (count == 1 || strcmp(name, "help") == 0 || strcmp(last, "--help") == 0 || strcmp(last, "-h") == 0)
        return print_usage();
    if (strcmp(name, "--version") == 0)
        return puts("langmol " LANGMOL_VERSION) < 0;
    for (size_t c = 0; c < sizeof commands / sizeof *commands; c++)
        if (strcmp(name, commands[c].name) == 0)
            return commands[c].run(count - 1, arguments + 1);
    return complain(EXIT_USAGE, "there is no command \"%s\"; see langmol --help", name);
}
