from tests.tf_ops.table import Made, complexes, normal, row, rows

NO_GRADIENT = {"has_gradient": False}

rows("signal", "fft ifft fft2d ifft2d fft3d ifft3d fftshift ifftshift", complexes(2, 3, 5))
rows("signal", "rfft rfft2d", normal(2, 3, 6))
rows("signal", "irfft irfft2d", complexes(2, 3, 4))
row("signal.rfft3d", normal(2, 3, 6)).but(**NO_GRADIENT)
row("signal.irfft3d", complexes(2, 3, 4)).but(**NO_GRADIENT)
row("signal.rfft", normal(2, 6), [17])
row("signal.rfft2d", normal(3, 6), [4, 4]).but(has_gradient=False)  # TensorFlow's fails
row("signal.irfft", complexes(2, 4), [7])
row("signal.fftshift", normal(3, 4), 1)
for kind, norm in [(1, None), *[(kind, norm) for kind in (2, 3, 4) for norm in (None, "ortho")]]:
    rows("signal", "dct idct", normal(2, 5), kind, norm=norm)
row("signal.dct", normal(2, 5), n=7)

for length in (1, 7, 8):
    rows("signal", "hann_window hamming_window kaiser_window vorbis_window", length)
rows("signal", "hann_window hamming_window", 8, False, Made(lambda tf: tf.float64))
row("signal.kaiser_bessel_derived_window", 8, 4.0)
row("signal.frame", normal(2, 11), 4, 3)
row("signal.frame", normal(11, 2), 4, 3, True, 5, 0)
row("signal.overlap_and_add", normal(2, 3, 5), 2)
row("signal.stft", normal(2, 50), 15, 8)
row("signal.stft", normal(20), 8, 3, 16, None, True)
row("signal.inverse_stft", complexes(2, 4, 5), 7, 3)
row(
    "signal.inverse_stft",
    complexes(4, 5),
    8,
    3,
    8,
    Made(lambda tf: tf.signal.inverse_stft_window_fn(3)),
)
for norm in (None, "ortho"):
    row("signal.mdct", normal(2, 24), 8, norm=norm)
    row("signal.inverse_mdct", normal(2, 3, 4), norm=norm)
row("signal.linear_to_mel_weight_matrix", 6, 33, 16000, 80.0, 7600.0)
row("signal.mfccs_from_log_mel_spectrograms", normal(2, 6))
