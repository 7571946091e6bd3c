#include "solver/learning/regression.h"

#include <math.h>

double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

void regression_whiten(const Regression *regression, double *covariances)
{
    for (int i = 0; i < regression->count; i++) {
        const double *row = regression->factor[i];
        covariances[i] = (covariances[i] - dot(row, covariances, i)) / row[i];
    }
}

void regression_solve(Regression *regression)
{
    int count = regression->count;
    double(*factor)[MAX_RUNS] = regression->factor;
    double *weights = regression->weights;
    regression->log_determinant = 0;
    for (int i = 0; i < count; i++) {
        for (int j = 0; j <= i; j++) {
            double rest = regression->covariance[i][j] - dot(factor[i], factor[j], j);
            factor[i][j] = j < i ? rest / factor[j][j] : sqrt(fmax(rest, 1e-12));
        }
        regression->log_determinant += 2 * log(factor[i][i]);
        weights[i] = regression->observed[i];
    }
    regression_whiten(regression, weights);
    regression->misfit = dot(weights, weights, count);
    for (int i = count - 1; i >= 0; i--) {
        for (int j = i + 1; j < count; j++) {
            weights[i] -= factor[j][i] * weights[j];
        }
        weights[i] /= factor[i][i];
    }
}

double normal_below(double z)
{
    return erfc(-z / sqrt(2)) / 2;
}

double normal_density(double z)
{
    return exp(-z * z / 2) / sqrt(2 * M_PI);
}

double student_below(double z)
{
    double u = z / sqrt(1 + z * z / 4);
    return 0.5 + 0.375 * u * (1 - u * u / 12);
}

double student_density(double z)
{
    return 0.375 * pow(1 + z * z / 4, -2.5);
}
