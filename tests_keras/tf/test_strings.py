"""String tensors, `tf.strings` and `tf.lookup`, beside TensorFlow's."""

# ruff: noqa: E501

import re
import string

from tests_keras.tf.expressions import compare, table


def names(tf):
    def static(keys, values, default):
        pairs = tf.lookup.KeyValueTensorInitializer(keys, values)
        return tf.lookup.StaticHashTable(pairs, default)

    def vocabulary(keys, buckets):
        pairs = tf.lookup.KeyValueTensorInitializer(keys, np_range(len(keys)))
        return tf.lookup.StaticVocabularyTable(pairs, buckets)

    def np_range(count):
        return tf.constant(list(range(count)), tf.int64)

    def mutable(kind, *reserved):
        table = kind(tf.string, tf.int64, -1, *reserved)
        table.insert(tf.constant(["a", "b", "c"]), np_range(3))
        table.remove(tf.constant(["b", "z"]))
        return table.lookup(tf.constant(["a", "b", "c", "d"])), table.size()

    return {
        "s": tf.strings,
        "t": tf.constant(["Héllo,  Wörld!\n", " a_b 12.5 ", "", "ÉA€😀x", "it's <br /> ok"]),
        "m": tf.constant([["a", "bb", ""], ["c d", "e", "f"]]),
        "r": tf.ragged.constant([["a", "B b", "c"], [], ["dé"]]),
        "bad": tf.constant([b"a\xffb\xe2\x82", b"\x01z"]),
        "punctuation": f"[{re.escape(string.punctuation)}]",
        "static": static,
        "vocabulary": vocabulary,
        "mutable": mutable,
    }


@table(r"""
t, t[0], t[1:3], m[:, 0], m[..., None], list(m), t[0].numpy(), m.numpy(), m.shape, len(m)
c(b"a\0\0"), c(np.array(["a", "bc"])), c([], tf.string), c("x", shape=[2]), c([t[0], t[1]][0])
t + "x", "x" + m, m + m[0], m == "e", m != m[1], t[2] == "", m.dtype == tf.string, bool(t[2])
tf.reshape(m, [-1]), tf.expand_dims(t, -1), tf.squeeze(m[:1]), tf.transpose(m), tf.identity(t)
tf.stack([t, t], 1), tf.concat([m, m], 1), tf.concat([["<s>"], t], 0), tf.stack([t[0], "x"])
tf.gather(t, [3, 0]), tf.gather(m, [[1], [0]], axis=1), tf.gather(["a", "b"], 1)
tf.gather(m, [[1], [0]], batch_dims=1), tf.gather_nd(m, [[1, 0]]), tf.gather(t, R([[0], [1, 2]]))
tf.where(m == "", "?", m), tf.where([True, False], "a", "b"), tf.equal("e", m), tf.not_equal(m, "e")
tf.shape(m), tf.size(m), tf.rank(m), tf.zeros_like(t), tf.fill([2], "x"), tf.zeros([2], tf.string)
tf.tile(m, [1, 2]), tf.repeat(t, 2), tf.reverse(m, [1]), tf.broadcast_to("a", [2]), tf.roll(t, 1, 0)
tf.split(m, [1, 2], 1), tf.unstack(m), tf.slice(m, [0, 1], [2, -1]), tf.boolean_mask(t, t != "")
tf.pad(t, [[1, 1]]), tf.pad(t, [[0, 2]], constant_values="<pad>"), t[t != ""], tf.add(t, "x")
tf.unique(c(["b", "a", "b"])), tf.unique_with_counts(c(["b", "a", "b"])), tf.ensure_shape(t, [5])
tf.cast(t, tf.string), tf.convert_to_tensor([t[0], t[1]]), tf.is_tensor(t), tf.as_string(c(3))
tf.sort(s.length(tf.random.shuffle(t))), tf.ones_like(t, tf.int32), tf.reshape(["a", "b"], [2, 1])
! tf.gather(t, [9])
! tf.cast(t, tf.float32)
! t + m
s.lower(t), s.upper(t), s.lower(t, "utf-8"), s.upper(t, encoding="utf-8"), s.strip(t), s.lower(r)
s.length(t), s.length(t, "UTF8_CHAR"), s.length(r), s.length("abc")
s.substr(t[:2], 1, 3), s.substr(t[3], -3, 2, "UTF8_CHAR"), s.substr(t[0], [0, 2], [1, -1])
s.substr(r, 0, 1), s.substr("abc", 3, 1)
! s.substr("abc", 4, 1)
s.split(t), s.split(t, " "), s.split(t, "ö", 1), s.split(t[:2], maxsplit=1), s.split(t[0]), s.split("")
s.split(t, ""), s.split(t, " ", 0), s.split(r), s.split(t).to_tensor("?"), s.split(t)[:, -1:]
s.split(m).to_list(), s.bytes_split(t), s.bytes_split("é")
s.join([t, "x", t], "-"), s.join(["a", "b"]), s.join([r, r], "+"), s.join(["<", r])
s.reduce_join(m), s.reduce_join(m, 0, separator="-"), s.reduce_join(m, -1, True, " ")
s.reduce_join(m, [0, 1], separator="-"), s.reduce_join(m, [1, 0]), s.reduce_join(m, [])
s.reduce_join(r, -1, separator=" "), s.reduce_join(r, 0), s.reduce_join(r), s.reduce_join(s.split(r), 2)
s.unsorted_segment_join(m[::-1], [1, 1], 3, ":"), s.unsorted_segment_join(t, [0, 1, 0, 1, 0], 2)
s.ngrams(m, 2), s.ngrams(r, [1, 2], "_"), s.ngrams(r, 3, pad_values=("<", ">")), s.ngrams(t, 9)
s.ngrams(r, 3, pad_values="_", padding_width=1), s.ngrams(r, 4, preserve_short_sequences=True)
s.regex_replace(t, punctuation, ""), s.regex_replace(t, "[^ a-z.?!,¿]", ""), s.regex_replace(r, "b", "")
s.regex_replace(t, "[.?!,¿]", r" \0 "), s.regex_replace(t, r"(\w+) (\w+)", r"\2\\\1")
s.regex_replace(t, r"\W", "."), s.regex_replace(t, r"[\W\d]", "."), s.regex_replace(t, r"\b", "|")
s.regex_replace(t, r"\p{L}", "."), s.regex_replace(t, r"[^\pL\s]", ""), s.regex_replace(t, r"\P{Ll}", "")
s.regex_replace(t, "[[:^alpha:]]", ""), s.regex_replace(t, "[[:space:][:digit:]-]+", "_")
s.regex_replace(t, "$", "#"), s.regex_replace(t, "(?m)$", "#"), s.regex_replace(t, r"^|\z", "#")
s.regex_replace(t, "l*", "-"), s.regex_replace(t, "", "-"), s.regex_replace(t, ".", "-", False)
s.regex_replace(t, "(?i)é", "e"), s.regex_replace(t, "h|l(?i)L|w", "_"), s.regex_replace(t, "(?i:A)", "")
s.regex_replace(t, r"\Q12.\E|\x{20ac}", ""), s.regex_replace("a]^-[b{,2}", r"[]^[-]|{,2}", "")
s.regex_replace(t, "(x)?(?P<n>l)", r"<\1\2>"), s.regex_replace("a&~|b", "[&&~~||]", "")
s.regex_full_match(t, ".*o.*"), s.regex_full_match(t, "(?s).*!.*"), s.regex_full_match(r, "[a-c]")
! s.regex_replace(t, "(", "")
! s.regex_replace(t, "[a", "")
s.to_number(["1.5", " -2 ", "1e3", "inf", "nan"]), s.to_number(R([["1"], []]), tf.int64)
s.to_number("0.1", tf.float64), s.to_number(["+7"], tf.int32)
! s.to_number("1.5", tf.int32)
! s.to_number("1_000")
! s.to_number("")
! s.to_number("3000000000", tf.int32)
s.as_string([1.5, -2.0]), s.as_string([True, False]), s.as_string(R([[1], []])), s.as_string(t)
s.as_string([3.14159], 2), s.as_string([1234.5], scientific=True), s.as_string([0.5], shortest=True)
s.as_string([7], width=3, fill="0"), s.as_string([7], width=3), s.as_string([7.0], 1, width=5, fill="-")
s.format("{} and {}", [c(1), c([0.5, 2.0])]), s.format("{}", c(list(range(10)))), s.format("{}", m)
s.format("<%>", c(np.arange(14).reshape(7, 2)), "%", 1), s.format("{}", c("a")), s.format("{}", c([0.1, 1 / 3]))
s.format("{}", c([True])), s.format("{}", c(np.arange(8).reshape(2, 2, 2)))
s.to_hash_bucket_fast(t, 1000), s.to_hash_bucket(t, 1000), s.to_hash_bucket_strong(r, 99, [1, 2])
s.unicode_decode(t, "UTF-8"), s.unicode_decode(t[3], "UTF-8"), s.unicode_split(t, "UTF-8")
s.unicode_decode_with_offsets(t, "UTF-8"), s.unicode_split_with_offsets(t, "UTF-8")
s.unicode_decode_with_offsets(bad, "UTF-8"), s.unicode_decode(bad, "UTF-8", "ignore")
s.unicode_decode(bad, "UTF-8", replacement_char=63, replace_control_characters=True)
! s.unicode_decode(bad, "UTF-8", "strict")
s.unicode_encode([[104, 233], [128512, 65]], "UTF-8"), s.unicode_encode(R([[104], []]), "UTF-16-BE")
s.unicode_encode([72, 0xD800], "UTF-8"), s.unicode_transcode(t, "UTF-8", "UTF-32-BE")
s.unicode_transcode(bad, "ISO-8859-1", "UTF-8"), s.unicode_transcode(bad, "UTF-8", "UTF-8")
static(["a", "e"], [1, 2], -1).lookup(m), static(["a"], ["x"], "?")[r], static(["a"], [0.5], 0)[t[0]]
static([5, -3], ["p", "n"], "").lookup(c([[-3, 0], [5, 9]])), static([5, 0], [1, 2], 7)[c([0, 9, 5])]
static(["a", "e"], [1, 2], -1).size(), static(["a"], [1], 0).lookup(tf.sparse.from_dense(m))
! static(["a", "a"], [1, 2], -1)
! static(["a"], [1], -1).lookup(c([1]))
vocabulary(["a", "e"], 5).lookup(m), vocabulary(["a"], 3)[r], vocabulary(["a"], 3).size()
vocabulary(np.array([4, 9]), 7).lookup(c([9, 1, 100], tf.int64))
mutable(tf.lookup.experimental.MutableHashTable)
mutable(tf.lookup.experimental.DenseHashTable, "", "$")
""")
def test_text(line):
    compare(line, names)
