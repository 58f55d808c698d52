/* Training a text model, which is saved as a folder that transformers loads. */
#pragma once

#include "train/course.h"

/* Whether the run is on a text model: the one that it starts from decides, or else the vocabulary asked for.
 */
bool text_course_applies(Arena *arena, const Origin *origin);
langmol_status text_course(Arena *arena, Course *course, const Origin *origin, langmol_error *error);
