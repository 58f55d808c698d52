/* The part of the table that text models need. */
#pragma once

typedef struct {
    void (*reserved)(void);
} TextKernels;
