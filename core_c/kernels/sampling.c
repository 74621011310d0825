// Seed generators, random integers, and the distributions that are sampled by rejection.
// Dtypes: any
#include "support/philox.h"

LK_PARAMS(draw, int64_t count;);

static void prepare(draw *p, lk_needs *needs) { needs->nanoseconds = 1.5 * (double)p->count; }
static void prepare_slow(draw *p, lk_needs *needs) { needs->nanoseconds = 80 * (double)p->count; }

// Gives the state, and counts one more draw in it.
static void run_next_key(const draw *p, void *const *operands, lk_worker *worker) {
    (void)p;
    lk_key *state = operands[0], *out = operands[1];
    if (worker->thread) return;
    *out = *state;
    state->draw++;
}

LK_KERNEL(next_key, draw, prepare, run_next_key);

// 64 random bits for each element.
static void run_bits(const draw *p, void *const *operands, lk_worker *worker) {
    enum { BLOCK = PHILOX_WORDS / 2 };
    lk_range mine = lk_share(p->count, BLOCK, worker);
    for (int64_t at = mine.begin; at < mine.end; at += BLOCK) {
        uint32_t words[PHILOX_WORDS];
        philox_block(*(const lk_key *)operands[0], (uint64_t)at / BLOCK, words);
        memcpy((int64_t *)operands[1] + at, words, (size_t)lk_min(BLOCK, mine.end - at) * 8);
    }
}

LK_KERNEL(random_bits, draw, prepare, run_bits);

// As many numbers as a group of neighbouring elements turns out to need.
enum { GROUP = 16 };
typedef struct {
    lk_key key;
    uint64_t group, used;
    uint32_t words[PHILOX_WORDS];
} stream;

// In (0, 1).
static double next_uniform(stream *s) {
    uint64_t bits, place = s->used % PHILOX_WORDS;
    if (!place) philox_block(s->key, philox_retry(s->group, s->used / PHILOX_WORDS), s->words);
    memcpy(&bits, s->words + place, sizeof bits);
    s->used += 2;
    return ((double)(bits >> 12) + 0.5) * 0x1p-52;
}

// The logarithm of a gamma variate (Marsaglia and Tsang, 2000), which a small alpha cannot
// underflow.
static double log_gamma_variate(stream *s, double alpha, double unused) {
    (void)unused;
    if (!(alpha > 0 && isfinite(alpha))) return alpha == 0 ? -INFINITY : alpha > 0 ? alpha : NAN;
    double boost = alpha < 1 ? log(next_uniform(s)) / alpha : 0;
    double d = alpha + (alpha < 1) - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        double radius = sqrt(-2 * log(next_uniform(s)));
        double x = radius * cos(6.283185307179586 * next_uniform(s)), v = 1 + c * x;
        if (v <= 0) continue;
        v = v * v * v;
        if (log(next_uniform(s)) < 0.5 * x * x + d * (1 - v + log(v))) return log(d * v) + boost;
    }
}

// log(k!) less Stirling's approximation to it at k + 1.
static double stirling_error(double k) {
    double n = k + 1, square = n * n;
    if (k > 9) return (1.0 / 12 - (1.0 / 360 - 1.0 / 1260 / square) / square) / n;
    return log(tgamma(n)) - (k + 0.5) * log(n) + n - 0.9189385332046727;
}

// Transformed rejection (Hormann, 1993), for p <= 1/2 and n p >= 10.
static double many_successes(stream *s, double n, double p) {
    double spread = sqrt(n * p * (1 - p)), odds = p / (1 - p), mode = floor((n + 1) * p);
    double b = 1.15 + 2.53 * spread, a = -0.0873 + 0.0248 * b + 0.01 * p;
    for (;;) {
        double u = next_uniform(s) - 0.5, v = next_uniform(s), edge = 0.5 - fabs(u);
        double k = floor((2 * a / edge + b) * u + n * p + 0.5);
        if (k < 0 || k > n) continue;
        if (edge >= 0.07 && v <= 0.92 - 4.2 / b) return k;
        double bound = (mode + 0.5) * log((mode + 1) / (odds * (n - mode + 1))) +
                       (n + 1) * log((n - mode + 1) / (n - k + 1)) +
                       (k + 0.5) * log(odds * (n - k + 1) / (k + 1)) + stirling_error(mode) +
                       stirling_error(n - mode) - stirling_error(k) - stirling_error(n - k);
        if (log(v * (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b)) <= bound) return k;
    }
}

// Counts the geometric waits that fit in n trials.
static double few_successes(stream *s, double n, double p) {
    double successes = 0, trials = 0, log_failure = log1p(-p);
    while (p > 0 && (trials += ceil(log(next_uniform(s)) / log_failure)) <= n) successes++;
    return successes;
}

static double binomial_variate(stream *s, double n, double p) {
    if (!(n >= 0 && n < 0x1p53 && p >= 0 && p <= 1)) return NAN;
    double trials = floor(n), rarer = fmin(p, 1 - p);
    double k = (trials * rarer < 10 ? few_successes : many_successes)(s, trials, rarer);
    return p > 0.5 ? trials - k : k;
}

// Operands: a key, one or two float64 parameters for each element, and the float64 output.
static void sample(double (*variate)(stream *, double, double), int parameters, const draw *p,
                   void *const *operands, const lk_worker *worker) {
    const double *first = operands[1], *second = operands[parameters];
    double *out = operands[parameters + 1];
    stream s = {.key = *(const lk_key *)operands[0]};
    lk_range mine = lk_share(p->count, GROUP, worker);
    for (int64_t i = mine.begin; i < mine.end; i++) {
        if (i % GROUP == 0) s.group = (uint64_t)i / GROUP, s.used = 0;
        out[i] = variate(&s, first[i], second[i]);
    }
}

static void run_log_gamma(const draw *p, void *const *operands, lk_worker *worker) {
    sample(log_gamma_variate, 1, p, operands, worker);
}

static void run_binomial(const draw *p, void *const *operands, lk_worker *worker) {
    sample(binomial_variate, 2, p, operands, worker);
}

LK_KERNEL(random_log_gamma, draw, prepare_slow, run_log_gamma);
LK_KERNEL(random_binomial, draw, prepare_slow, run_binomial);
