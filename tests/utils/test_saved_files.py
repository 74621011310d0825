"""Files as people save them: each gives what the clean file gives, or names the cause."""

import codecs
import struct
import unicodedata
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from layerkit import layers, utils
from layerkit.errors import DataFileError

GREY = np.arange(0, 240, 10, dtype="uint8").reshape(4, 6)
CLEAN = Image.fromarray(GREY)
DEEP = GREY.astype("uint16") * 257


def save_deep_colour(path):
    """Pillow writes no 16-bit colour."""
    rows = b"".join(b"\0" + row.repeat(3).astype(">u2").tobytes() for row in DEEP)
    chunks = b"IHDR" + struct.pack(">2I5B", 6, 4, 16, 2, 0, 0, 0), b"IDAT" + zlib.compress(rows)
    framed = (
        struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in (*chunks, b"IEND")
    )
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


IMAGES = {
    "grey.png": CLEAN.save,
    "UPPER.PNG": CLEAN.convert("RGB").save,
    "crème brûlée.Bmp": CLEAN.convert("RGB").save,
    "rgba.png": CLEAN.convert("RGBA").save,
    "grey and alpha.png": CLEAN.convert("LA").save,
    "palette.png": CLEAN.convert("RGB").quantize(32).save,
    "palette.gif": CLEAN.convert("RGB").quantize(32).save,
    "see-through palette.png": lambda path: CLEAN.convert("P").save(path, transparency=b"\xff\x80"),
    "16-bit.png": Image.fromarray(DEEP).save,
    "16-bit big-endian.tif": Image.fromarray(DEEP.astype(">u2")).save,
    "16-bit colour.png": save_deep_colour,
    "cmyk.tiff": CLEAN.convert("CMYK").save,
    "really a png.JPG": lambda path: CLEAN.save(path, "png"),
}


def read_folder(folder, **options):
    dataset = utils.image_dataset_from_directory(
        folder, image_size=(4, 6), shuffle=False, **options
    )
    return dataset, next(iter(dataset))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IMAGES)
def test_images(tmp_path, name):
    IMAGES[name](tmp_path / name)
    for color_mode, channels in (("grayscale", 1), ("rgb", 3), ("rgba", 4)):
        _, images = read_folder(tmp_path, labels=None, color_mode=color_mode)
        assert images.shape == (1, 4, 6, channels)
        assert_array_equal(images[0, ..., :3], np.dstack([GREY] * min(channels, 3)))
    assert_array_equal(utils.load_img(tmp_path / name), np.dstack([GREY] * 3))


def test_load_img_keeps_the_depth_of_a_grey_image(tmp_path):
    Image.fromarray(DEEP).save(tmp_path / "a.png")
    assert_array_equal(utils.load_img(tmp_path / "a.png", "grayscale", (4, 6), "bilinear"), DEEP)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_hidden_files_are_left_out_and_accents_are_alike(tmp_path, form):
    for name in ("été/a.png", "été/more/b.png", "fall/c.png", ".trash/d.png", "fall/.old/e.png"):
        path = tmp_path / unicodedata.normalize(form, name)
        path.parent.mkdir(exist_ok=True)
        CLEAN.save(path)
    (tmp_path / "__MACOSX").mkdir()
    for name in (".DS_Store", "fall/._c.png", "fall/Thumbs.db", "fall/notes.txt", "__MACOSX/c.png"):
        (tmp_path / name).write_bytes(b"\0")
    dataset, (_, labels) = read_folder(tmp_path)
    assert (dataset.class_names, labels.tolist()) == (["fall", "été"], [0, 1, 1])
    assert read_folder(tmp_path, class_names=["été", "fall"])[1][1].tolist() == [0, 0, 1]


def cut_short(path):
    CLEAN.resize((60, 40)).save(path, "jpeg")
    path.write_bytes(path.read_bytes()[:-40])


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda path: path.write_bytes(b""), "not an image"),
        (lambda path: path.write_text("<html>Not found</html>"), "not an image"),
        (cut_short, "truncated"),
        (lambda path: CLEAN.convert("F").save(path, "tiff"), "no known range"),
    ],
)
def test_an_unreadable_image_is_named(tmp_path, save, cause):
    for name in "abd":
        CLEAN.save(tmp_path / f"{name}.png")
    save(tmp_path / "c.jpg")
    with pytest.raises(DataFileError, match=rf"c\.jpg.*{cause}"):
        read_folder(tmp_path, labels=None)
    with pytest.raises(DataFileError, match=rf"c\.jpg.*{cause}"):
        utils.load_img(tmp_path / "c.jpg")


def windows(text):
    return text.replace("\n", "\r\n")


SAVERS = {
    "clean": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: windows(text).encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM and CRLF": lambda text: windows(text).encode("utf-8-sig"),
}
WORDS = "the\ncafé\nnaïve\n"


def first_text(path, **options):
    return next(iter(utils.text_dataset_from_directory(path.parent, None, **options)))[0].split(
        "\n"
    )


READERS = {
    "folder": (first_text, ["the", "café", "naïve", ""]),
    "StringLookup": (
        lambda path, **options: layers.StringLookup(vocabulary=path, **options).get_vocabulary(),
        ["[UNK]", "the", "café", "naïve"],
    ),
    "TextVectorization": (
        lambda path, **options: layers.TextVectorization(vocabulary=path, **options)(
            ["naïve the café"]
        ).tolist(),
        [[4, 2, 3]],
    ),
}


@pytest.mark.parametrize("saver", SAVERS)
def test_texts_and_vocabularies(tmp_path, saver):
    (path := tmp_path / "WORDS.TXT").write_bytes(SAVERS[saver](WORDS))
    for read, expected in READERS.values():
        assert read(path) == expected
    path.write_bytes(SAVERS[saver]("12\n7\n"))
    assert layers.IntegerLookup(vocabulary=path).get_vocabulary() == [-1, 12, 7]


def test_extra_spaces_are_dropped_where_no_token_has_any_and_refused_elsewhere(tmp_path):
    (path := tmp_path / "words.txt").write_text("the\ncafé\n  \n", "utf-8")
    assert layers.StringLookup(vocabulary=path).get_vocabulary()[1:] == ["the", "café"]
    path.write_text("the \ncafé\n  \n", "utf-8")
    assert layers.TextVectorization(vocabulary=path).get_vocabulary()[2:] == ["the", "café"]
    with pytest.raises(DataFileError, match=r"words\.txt, line 1.*spaces"):
        layers.StringLookup(vocabulary=path)


def test_a_space_is_a_token_among_letters(tmp_path):
    (path := tmp_path / "letters.txt").write_text("[UNK]\na\n \nb\n")
    assert layers.StringLookup(vocabulary=path)([" ", "b"]).tolist() == [2, 3]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        (WORDS.encode("cp1252"), "cp1252", "line 2 has the byte 0xe9"),
        (windows(WORDS).encode("utf-16"), "utf-16", "line 1 has the byte 0xff"),
        (codecs.BOM_UTF16_BE + WORDS.encode("utf-16-be"), "utf-16", "line 1 has the byte 0xfe"),
        (WORDS.encode("utf-16-le"), "utf-16-le", "line 2 has the byte 0xe9"),
        (WORDS.encode("utf-32"), "utf-32", "line 1 has the byte 0xff"),
    ],
    ids=["ANSI", "UTF-16", "UTF-16 big-endian", "UTF-16 with no mark", "UTF-32"],
)
def test_text_in_another_encoding_needs_it_named(tmp_path, reader, content, encoding, cause):
    read, expected = READERS[reader]
    (path := tmp_path / "words.txt").write_bytes(content)
    with pytest.raises(DataFileError, match=rf"words\.txt.*{cause}.*encoding=.utf-16"):
        read(path)
    assert read(path, encoding=encoding) == expected


def test_utf_16_that_would_pass_for_utf_8_is_refused(tmp_path):
    (path := tmp_path / "words.txt").write_bytes("the\ncat\n".encode("utf-16-le"))
    with pytest.raises(DataFileError, match="zero bytes, so it is UTF-16"):
        first_text(path)
    assert first_text(path, encoding="utf-16-le") == ["the", "cat", ""]


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("data.text_files.MOST_BYTES", "more than 2 bytes"),
        ("layers.preprocessing.vocabulary.MOST_LINES", "more than 2 lines"),
        ("layers.preprocessing.vocabulary.MOST_CHARACTERS_IN_A_LINE", "line 1.* 2 characters"),
    ],
)
def test_a_vocabulary_past_a_limit_is_refused(tmp_path, monkeypatch, limit, cause):
    (path := tmp_path / "words.txt").write_text(WORDS, "utf-8")
    monkeypatch.setattr(f"layerkit.{limit}", 2)
    with pytest.raises(DataFileError, match=cause):
        layers.StringLookup(vocabulary=path)
