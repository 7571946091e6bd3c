/* Gaussian-process regression on a few observations. */
#ifndef SOLVER_LEARNING_REGRESSION_H
#define SOLVER_LEARNING_REGRESSION_H

#include "costmodel/training/likeness.h"

/* The caller fills in the first three. */
typedef struct {
    int count;
    double covariance[MAX_RUNS][MAX_RUNS]; /* with each observation's noise on the diagonal */
    double observed[MAX_RUNS];
    double factor[MAX_RUNS][MAX_RUNS]; /* Cholesky's, lower */
    double weights[MAX_RUNS];          /* covariance^-1 observed */
    double misfit;                     /* observed . weights */
    double log_determinant;
} Regression;

void regression_solve(Regression *regression);

/* Replaces a point's covariances k with the observations by L^-1 k, where L is `factor`. The
 * posterior covariance of two points is their prior one less the dot product of those vectors. */
void regression_whiten(const Regression *regression, double *covariances);

double dot(const double *a, const double *b, int count);

/* The share of the standard normal distribution, or of Student's with 4 degrees of freedom, that
 * lies below z; and the density there. */
double normal_below(double z);
double normal_density(double z);
double student_below(double z);
double student_density(double z);

#endif
