/* langmol env and langmol doctor: how this installation and the stock obabel find each other. */
#include "commands.h"
#include "langmol.h"

#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

Installation locate(void) {
    Installation found = {0};
    char path[PATH_MAX] = "";
    if (!realpath("/proc/self/exe", path))
        path[0] = '\0';
    snprintf(found.bin, sizeof found.bin, "%s", dirname(path));
    snprintf(path, sizeof path, "%s", found.bin);
    const char *prefix = dirname(path);
    snprintf(found.plugins, sizeof found.plugins, "%s/lib/langmol", prefix);
    snprintf(found.share, sizeof found.share, "%s/share/langmol", prefix);
    return found;
}

static bool lists(const char *list, const char *folder) {
    const size_t length = strlen(folder);
    for (const char *at = list; at; at = strchr(at, ':'), at += at != NULL)
        if (strncmp(at, folder, length) == 0 && (at[length] == ':' || at[length] == '\0'))
            return true;
    return false;
}

static void print_quoted(const char *text) {
    putchar('\'');
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*text);
    putchar('\'');
}

static void print_export(const char *name, const char *first, const char *rest) {
    printf("export %s=", name);
    if (!lists(rest, first)) {
        print_quoted(first);
        putchar(':');
    }
    print_quoted(rest);
    putchar('\n');
}

int command_env(int count, char **arguments) {
    if (count > 1)
        return complain(EXIT_USAGE, "env takes no \"%s\"", arguments[1]);
    const Installation here = locate();
    const char *plugins = getenv("BABEL_LIBDIR"), *path = getenv("PATH");
    /* The variable replaces Open Babel's own folder, so that has to be named too. */
    print_export("BABEL_LIBDIR", here.plugins, plugins && *plugins ? plugins : STOCK_PLUGINS);
    print_export("PATH", here.bin, path ? path : "/usr/bin:/bin");
    return 0;
}

/* Runs obabel and keeps the start of what it prints. Returns whether it exited with 0. */
static bool run_obabel(char *output, size_t room, char *const *arguments) {
    int ends[2], status = -1;
    output[0] = '\0';
    if (pipe(ends) != 0)
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    posix_spawn_file_actions_addclose(&actions, ends[0]);
    pid_t child = 0;
    const bool started = posix_spawnp(&child, "obabel", &actions, NULL, arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    size_t size = 0;
    for (ssize_t got; (got = read(ends[0], output + size, room - 1 - size)) > 0;)
        size += (size_t)got;
    output[size] = '\0';
    close(ends[0]);
    return started && waitpid(child, &status, 0) == child && status == 0;
}

static int diagnose(const char *what, const char *detail, const char *remedy) {
    printf("FAIL  %s%s%s\n      %s\n", what, *detail ? ": " : "", detail, remedy);
    return EXIT_FAILURE;
}

static int check_obabel(const Installation *here) {
    char output[16384];
    if (!run_obabel(output, sizeof output, (char *[]){"obabel", "-V", NULL}))
        return diagnose("obabel does not run", "",
                        "Install Open Babel (apt install openbabel) and put it on the PATH.");
    output[strcspn(output, "-\n")] = '\0';
    if (!strstr(output, " " STOCK_SERIES "."))
        return diagnose("this langmol was built for Open Babel " STOCK_SERIES ", but obabel is", output,
                        "Build langmol against that Open Babel (cmake -DCMAKE_PREFIX_PATH=ITS_PREFIX), or "
                        "change the PATH.");
    printf("ok    %s\n", output);
    if (!run_obabel(output, sizeof output, (char *[]){"obabel", "-L", "ops", NULL}) ||
        !strstr(output, "\nlangmol ")) {
        diagnose("obabel does not see the plugin, and would write no coordinates", "",
                 "Run this, and add it to your shell's start-up file:");
        printf("      eval \"$(");
        print_quoted(here->bin);
        puts("/langmol env)\"");
        return EXIT_FAILURE;
    }
    puts("ok    obabel sees the plugin");
    if (!run_obabel(output, sizeof output,
                    (char *[]){"obabel", "-:CC(=O)Oc1ccccc1C(=O)O", "-osdf", "--conformer", "langmol",
                               "--nconf", "1", NULL}) ||
        !strstr(output, "<LANGMOL_METHOD>\nmodel"))
        return diagnose("obabel cannot build aspirin", output,
                        "Install langmol again, and take older copies out of BABEL_LIBDIR.");
    puts("ok    obabel builds aspirin");
    return 0;
}

int command_doctor(int count, char **arguments) {
    const bool own_model = count == 3 && strcmp(arguments[1], "--model") == 0;
    if (count > 1 && !own_model)
        return complain(EXIT_USAGE, "doctor takes only --model DIR");
    const Installation here = locate();
    langmol_model *model = NULL;
    langmol_error error;
    int status = 0;
    if (langmol_model_load(&model, own_model ? arguments[2] : NULL, &error) == LANGMOL_OK)
        printf("ok    model: %s\n", langmol_model_folder(model));
    else
        status = diagnose("model", error.message,
                          own_model ? "Give a folder that langmol train wrote." : "Install langmol again.");
    langmol_model_free(model);
    printf("ok    device: cpu, with %s kernels\n", langmol_kernels_name());
    const char *gpu = langmol_gpu_name(&error);
    if (gpu)
        printf("ok    device: cuda, %s, which auto takes for large runs\n", gpu);
    else
        printf("note  %s\n", error.message);
    return check_obabel(&here) || status;
}
