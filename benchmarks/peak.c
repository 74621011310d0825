// Prints the GFLOP/s of independent multiply-adds on all threads: what no kernel can beat.
#include <omp.h>
#include <stdio.h>

enum { CHAINS = 12, ROUNDS = 1000000, LANES = __BIGGEST_ALIGNMENT__ / sizeof(float) };

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));

static volatile float seed = 0.5f, sink;

static void spin(void) {
    vec sums[CHAINS], factor = seed - (vec){0};
    for (int i = 0; i < CHAINS; i++) sums[i] = factor + (float)i;
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * factor + factor;
    for (int i = 0; i < CHAINS; i++)
        for (int lane = 0; lane < LANES; lane++) sink = sums[i][lane];
}

int main(void) {
    double best = 0;
    for (int attempt = 0; attempt < 1000; attempt++) { // short ones, so that some are undisturbed
        double start = omp_get_wtime();
#pragma omp parallel
        spin();
        double rate = 2e-9 * CHAINS * LANES * ROUNDS / (omp_get_wtime() - start);
        if (rate > best) best = rate;
    }
    printf("%.1f\n", best * omp_get_max_threads());
}
