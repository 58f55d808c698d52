/* The part of the table that the learned energy needs. */
#pragma once

typedef struct {
    void (*reserved)(void);
} EnergyKernels;
