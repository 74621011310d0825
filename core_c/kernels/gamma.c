// The incomplete gamma and beta functions and Hurwitz's zeta, each worked out in float64.
// Dtypes: float64
#include "support/blocks.h"

enum { MOST_TERMS = 100000 };

#define PRECISION 1e-16
#define TINY 1e-300

// lgamma itself writes the sign to a global, which threads would share.
double lgamma_r(double x, int *sign);
static double log_gamma(double x) { return lgamma_r(x, &(int){0}); }

// 1 / (b1 + a2 / (b2 + a3 / ...)), a term at a time, by Lentz's method.
typedef struct {
    double value, upper, lower;
} fraction;

static double nonzero(double x) { return fabs(x) < TINY ? TINY : x; }

static fraction fraction_from(double b) {
    return (fraction){1 / nonzero(b), 1 / TINY, 1 / nonzero(b)};
}

// Whether the term changed the value.
static bool extend(fraction *f, double a, double b) {
    f->lower = 1 / nonzero(b + a * f->lower);
    f->upper = nonzero(b + a / f->upper);
    f->value *= f->upper * f->lower;
    return fabs(f->upper * f->lower - 1) > 4 * PRECISION;
}

// The share of the gamma function's integral that lies below x, or above it.
static double incomplete_gamma(double a, double x, bool above) {
    if (!(a > 0 && x >= 0)) return NAN;
    if (x == 0 || isinf(x)) return (x == 0) == above;
    double scale = exp(a * log(x) - x - log_gamma(a));
    if (x < a + 1) {
        double term = 1 / a, total = term;
        for (int n = 1; n < MOST_TERMS && term > total * PRECISION; n++)
            total += term *= x / (a + n);
        return above ? 1 - scale * total : scale * total;
    }
    fraction f = fraction_from(x + 1 - a);
    for (int n = 1; n < MOST_TERMS && extend(&f, n * (a - n), x + 1 - a + 2 * n);) n++;
    return above ? scale * f.value : 1 - scale * f.value;
}

static double beta_below(double a, double b, double x) {
    fraction f = fraction_from(1);
    for (double m = 0; m < MOST_TERMS; m++) {
        double n = a + 2 * m;
        bool odd = extend(&f, -(a + m) * (a + b + m) * x / (n * (n + 1)), 1);
        if (!extend(&f, (m + 1) * (b - m - 1) * x / ((n + 1) * (n + 2)), 1) && !odd) break;
    }
    double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
    return exp(a * log(x) + b * log1p(-x) - log_beta) * f.value / a;
}

static double incomplete_beta(double a, double b, double x) {
    if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return NAN;
    if (x == 0 || x == 1) return x;
    return x < (a + 1) / (a + b + 2) ? beta_below(a, b, x) : 1 - beta_below(b, a, 1 - x);
}

// The sum of (q + k) ** -x over k from 0: the first terms, and Euler and Maclaurin's rest.
static double hurwitz_zeta(double x, double q) {
    static const double bernoulli[] = {1. / 6,  -1. / 30,     1. / 42, -1. / 30,
                                       5. / 66, -691. / 2730, 7. / 6,  -3617. / 510};
    if (x == 1 || (x > 1 && q <= 0 && q == floor(q) && fmod(x, 2) == 0)) return INFINITY;
    if (!(x > 1 && q > -MOST_TERMS) || (q <= 0 && (q == floor(q) || x != floor(x)))) return NAN;
    double total = 0;
    for (int k = 0; k < 12 || q < 12; k++) total += pow(q++, -x);
    double term = pow(q, -x);
    if (term == 0) return total + pow(q, 1 - x) / (x - 1);
    total += term * (q / (x - 1) + 0.5);
    term *= x / (2 * q);
    for (int k = 0; k < 8; k++) {
        total += bernoulli[k] * term;
        term *= (x + 2 * k + 1) * (x + 2 * k + 2) / ((2 * k + 3) * (2 * k + 4) * q * q);
    }
    return total;
}

ELEMENT_BLOCK(igamma, 2, element, incomplete_gamma(x, y, false));
ELEMENT_BLOCK(igammac, 2, element, incomplete_gamma(x, y, true));
ELEMENT_BLOCK(zeta, 2, element, hurwitz_zeta(x, y));

BLOCK_FUNCTION(betainc_block) {
    const element *first = a, *second = b, *x = c;
    for (int64_t i = 0; i < count; i++)
        ((element *)out)[i] = incomplete_beta(first[i], second[i], x[i]);
}
LK_BLOCK(betainc, betainc_block);
