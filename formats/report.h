/* One self-contained page that shows ensembles and failures. */
#pragma once

#include "langmol.h"

#include <stdio.h>

typedef struct {
    const char *title, *method;
    const char *drawing; /* SVG */
    const langmol_molecule *molecule;
    int conformers;
    const float *coordinates;
    const char *const *scores;
    const float *energies; /* in kcal/mol, from the RELATIVE_ENERGY tags; NULL unless every record has one */
} FileEnsemble;

typedef struct Report Report;

/* `assets` is the folder with the page's style and script. Returns NULL if they or memory are lacking. */
Report *report_begin(FILE *page, const char *title, const char *assets);
/* From the tab-separated file that --failed writes. */
void report_add_failures(Report *report, FILE *table);
void report_add_ensemble(Report *report, const FileEnsemble *ensemble);
/* Returns whether the whole page was written. */
bool report_end(Report *report, const char *summary);
