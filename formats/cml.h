/* Ensembles as Chemical Markup Language: a <molecule> per conformer, side by side in one <cml>. */
#pragma once

#include "langmol.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CML_OPENING                                                                                          \
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<cml xmlns=\"http://www.xml-cml.org/schema\">\n"
#define CML_CLOSING "</cml>\n"

typedef struct {
    const char *title;
    const langmol_molecule *molecule;
    const char *const *symbols;
    const double *coordinates;
    int tag_count;
    const char *const *tags; /* names and values in turn */
} CmlRecord;

/* One <molecule> element, for the caller to free, or NULL if memory runs out. */
char *cml_record(const CmlRecord *record);

#ifdef __cplusplus
}
#endif
