#pragma once

#include <limits.h>
#include <stdbool.h>

enum { EXIT_USAGE = 2 };

/* Each takes the arguments from its own name on, and returns the exit status. */
int command_pack(int count, char **arguments);
int command_label(int count, char **arguments);
int command_train(int count, char **arguments);
int command_merge(int count, char **arguments);
int command_energy(int count, char **arguments);
int command_eval(int count, char **arguments);
int command_report(int count, char **arguments);
int command_env(int count, char **arguments);
int command_doctor(int count, char **arguments);

/* Prints "langmol: ..." on standard error and returns `status`. */
__attribute__((format(printf, 2, 3))) int complain(int status, const char *format, ...);
int print_usage(void);

typedef struct {
    char bin[PATH_MAX], plugins[PATH_MAX + 32], share[PATH_MAX + 32];
} Installation;

/* The folders that this program is installed in. */
Installation locate(void);
