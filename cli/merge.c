/* langmol merge */
#include "commands.h"
#include "langmol.h"

#include <getopt.h>
#include <stdlib.h>

int command_merge(int count, char **arguments) {
    const char *folder = NULL;
    for (int option; (option = getopt_long(count, arguments, "o:", (struct option[]){{0}}, NULL)) != -1;) {
        if (option == '?')
            return complain(EXIT_USAGE, "see langmol --help");
        folder = optarg;
    }
    if (!folder || optind == count)
        return complain(EXIT_USAGE, "merge needs models and -o; see langmol --help");
    langmol_error error;
    if (langmol_merge((const char *const *)arguments + optind, count - optind, folder, &error) != LANGMOL_OK)
        return complain(EXIT_FAILURE, "%s", error.message);
    return complain(0, "use it with --model %s", folder);
}
