"""Functions on string tensors."""

from layerkit.core.exports import export as _export
from layerkit.tf_ops.strings.editing import (
    bytes_split as bytes_split,
    length as length,
    lower as lower,
    split as split,
    strip as strip,
    substr as substr,
    upper as upper,
)
from layerkit.tf_ops.strings.joining import (
    join as join,
    ngrams as ngrams,
    reduce_join as reduce_join,
    unsorted_segment_join as unsorted_segment_join,
)
from layerkit.tf_ops.strings.numbers import (
    as_string as as_string,
    format as format,
    to_hash_bucket as to_hash_bucket,
    to_hash_bucket_fast as to_hash_bucket_fast,
    to_hash_bucket_strong as to_hash_bucket_strong,
    to_number as to_number,
)
from layerkit.tf_ops.strings.patterns import (
    regex_full_match as regex_full_match,
    regex_replace as regex_replace,
)
from layerkit.tf_ops.strings.unicode import (
    unicode_decode as unicode_decode,
    unicode_decode_with_offsets as unicode_decode_with_offsets,
    unicode_encode as unicode_encode,
    unicode_split as unicode_split,
    unicode_split_with_offsets as unicode_split_with_offsets,
    unicode_transcode as unicode_transcode,
)

_export(__name__)
