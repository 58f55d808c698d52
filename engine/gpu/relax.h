#pragma once

#include "base/vec3.h"
#include "model/tape.h"

/* The `relax` kernel's work, as a job for the tape's GPU. Returns false if it is left to the CPU. */
bool gpu_relax(Tape *tape, float *energies, Vec3 *xyz, int count, const Field *field,
               const Skeleton *skeleton, Relaxation relaxation);
