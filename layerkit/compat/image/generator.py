"""ImageDataGenerator."""

from collections.abc import Sequence
from typing import Any

from layerkit.compat.image.augmenter import Augmenter
from layerkit.compat.image.iterators import DataFrameIterator, DirectoryIterator, NumpyArrayIterator


class ImageDataGenerator(Augmenter):
    """Makes batches of images that are randomly transformed, and then standardized.

    Args:
        featurewise_center, featurewise_std_normalization: Whether each channel has the mean that
            `fit` found taken off, and is then divided by its deviation.
        samplewise_center, samplewise_std_normalization: The same, by each image's own.
        zca_whitening, zca_epsilon: Whether pixels are decorrelated as `fit` found, and the number
            that is added to each singular value.
        rotation_range, shear_range: The most degrees, either way.
        width_shift_range, height_shift_range: The most to shift sideways, and up or down: a
            fraction below 1, or pixels; or a list of shifts to choose from.
        brightness_range: The lowest and the highest factor.
        zoom_range: The lowest and the highest factor, or how far from 1 they are.
        channel_shift_range: The most that is added to all levels, or taken off.
        fill_mode, cval: What lies beyond the edge: "nearest", "reflect", "wrap" or "constant".
        horizontal_flip, vertical_flip: Whether half the images are mirrored.
        rescale: A factor, which is applied after `preprocessing_function`.
        preprocessing_function: Takes one transformed image as an array, and gives one.
        data_format: "channels_last" or "channels_first". By default, `config.image_data_format()`.
        validation_split: The fraction, from the start, that `subset="validation"` has.
        interpolation_order: 1 for linear interpolation, or 0 for the nearest pixel.
        dtype: That of the batches. By default floatx.
    """

    def flow(
        self,
        x: Any,
        y: Any = None,
        batch_size: int = 32,
        shuffle: bool = True,
        sample_weight: Any = None,
        seed: int | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        ignore_class_split: bool = False,
        subset: str | None = None,
    ) -> NumpyArrayIterator:
        """Batches of x, (x, y) or (x, y, sample_weight) from arrays.

        Args:
            x: Images (count, height, width, channels), or a pair of them and other inputs.
            y, sample_weight: A row for each image.
            batch_size, shuffle, seed: As in `Iterator`.
            save_to_dir, save_prefix, save_format: A folder that gets a copy of each image that is
                made, and how its files' names start and end.
            ignore_class_split: Whether the subsets may differ in their classes.
            subset: "training" or "validation", with `validation_split`.
        """
        return NumpyArrayIterator(
            *(x, y, self, batch_size, shuffle, sample_weight, seed, self.data_format),
            *(save_to_dir, save_prefix, save_format, subset, ignore_class_split, self.dtype),
        )

    def flow_from_directory(
        self,
        directory: Any,
        target_size: Sequence[int] = (256, 256),
        color_mode: str = "rgb",
        classes: Sequence[str] | None = None,
        class_mode: str | None = "categorical",
        batch_size: int = 32,
        shuffle: bool = True,
        seed: int | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        follow_links: bool = False,
        subset: str | None = None,
        interpolation: str = "nearest",
        keep_aspect_ratio: bool = False,
    ) -> DirectoryIterator:
        """Batches from a `directory` that has a folder for each class. Hidden files are left out.

        Args:
            target_size, color_mode, interpolation, keep_aspect_ratio: As in `utils.load_img`.
            classes: The folders to use, in the order of their numbers. By default all, sorted.
            class_mode: The targets: "categorical" for one-hot rows, "binary" or "sparse" for
                numbers, "input" for the images themselves, or None for none.
            batch_size, shuffle, seed, save_to_dir, save_prefix, save_format: As in `flow`.
            follow_links: Whether links to folders within a class's folder are followed.
            subset: "training" or "validation", which split each class.
        """
        return DirectoryIterator(
            *(directory, self, target_size, color_mode, classes, class_mode, batch_size, shuffle),
            *(seed, self.data_format, save_to_dir, save_prefix, save_format, follow_links, subset),
            *(interpolation, keep_aspect_ratio, self.dtype),
        )

    def flow_from_dataframe(
        self,
        dataframe: Any,
        directory: Any = None,
        x_col: Any = "filename",
        y_col: Any = "class",
        weight_col: Any = None,
        target_size: Sequence[int] = (256, 256),
        color_mode: str = "rgb",
        classes: Sequence[Any] | None = None,
        class_mode: str | None = "categorical",
        batch_size: int = 32,
        shuffle: bool = True,
        seed: int | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        subset: str | None = None,
        interpolation: str = "nearest",
        validate_filenames: bool = True,
        *,
        keep_aspect_ratio: bool = False,
    ) -> DataFrameIterator:
        """Batches from the files that a `dataframe` names, within `directory` if that is given.

        Args:
            x_col, y_col, weight_col: The columns of the files' names, the targets and the weights.
                For "categorical", a target may be a list of classes.
            classes: Those to use, in the order of their numbers. Rows of others are left out.
            class_mode: As in `flow_from_directory`; or "raw" for the values of `y_col` as they
                are, or "multi_output" for a list with those of each column in it.
            subset: "training" or "validation". No file is in both.
            validate_filenames: Whether rows whose file is not there are left out, with a warning.

        The other arguments are those of `flow_from_directory`.
        """
        class_mode = "raw" if class_mode == "other" else class_mode  # its first name
        return DataFrameIterator(
            *(dataframe, directory, self, x_col, y_col, weight_col, target_size, color_mode),
            *(classes, class_mode, batch_size, shuffle, seed, self.data_format, save_to_dir),
            *(save_prefix, save_format, subset, interpolation, keep_aspect_ratio, self.dtype),
            validate_filenames,
        )
